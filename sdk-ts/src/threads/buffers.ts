// Large buffers that have one owner. Left to the collector, each thread would pile up 64 MB of dead ones.

const owned = new WeakSet<ArrayBufferLike>();
let closedPort: MessagePort | undefined;

/** Declares that whoever holds these bytes may move their buffer to another thread, or free it. */
export function own<View extends ArrayBufferView>(bytes: View): View {
  owned.add(bytes.buffer);
  return bytes;
}

export function isOwned(bytes: unknown): bytes is ArrayBufferView<ArrayBuffer> {
  return ArrayBuffer.isView(bytes) && owned.has(bytes.buffer);
}

/** Frees owned bytes at once, and does nothing to any other value. */
export function release(bytes: unknown): void {
  if (!isOwned(bytes) || bytes.byteLength === 0) return;
  // Node 20 has no `ArrayBuffer.prototype.transfer`. A message to nowhere does the same.
  if (!closedPort) {
    closedPort = new MessageChannel().port1;
    closedPort.close();
  }
  closedPort.postMessage(undefined, [bytes.buffer]);
}

/** The owned bytes in a message. Long lists hold small things, and are not searched. */
export function ownedIn(value: unknown, depth = 3): ArrayBufferView<ArrayBuffer>[] {
  if (ArrayBuffer.isView(value)) return isOwned(value) ? [value] : [];
  if (depth === 0 || typeof value !== "object" || value === null) return [];
  if (Array.isArray(value) && value.length > 8) return [];
  return Object.values(value).flatMap((item) => ownedIn(item, depth - 1));
}
