/** `count` different records. */
export function rows(count: number) {
  return Array.from({ length: count }, (_, i) => `record ${i}`);
}

/** A copy of `bytes` with one bit changed. A negative place counts from the end. */
export function flipped(bytes: Uint8Array, at: number) {
  return bytes.map((byte, i) => (i === (at < 0 ? bytes.length + at : at) ? byte ^ 1 : byte));
}

/** The error with which `promise` rejects. */
export function failureOf(promise: Promise<unknown>) {
  return promise.then(
    () => Promise.reject(new Error("it succeeded, and should have failed")),
    (error) => error,
  );
}
