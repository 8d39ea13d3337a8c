/** Objects that stay on one thread, and that another refers to by number. */
export class Handles<T> {
  readonly #items = new Map<number, T>();
  #next = 0;

  add(item: T): number {
    this.#items.set(this.#next, item);
    return this.#next++;
  }

  get(handle: number): T {
    const item = this.#items.get(handle);
    if (item === undefined) throw new Error(`handle ${handle} is not in use`);
    return item;
  }

  /** As `take`, for a handle that may be gone. */
  remove(handle: number): T | undefined {
    return this.#items.has(handle) ? this.take(handle) : undefined;
  }

  take(handle: number): T {
    const item = this.get(handle);
    this.#items.delete(handle);
    return item;
  }
}
