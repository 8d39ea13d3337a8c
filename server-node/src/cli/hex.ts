/** Undefined if the text, but for white space around it, is not whole bytes in hexadecimal. */
export function parseHex(text: string): Uint8Array | undefined {
  const digits = text.trim();
  return digits.length % 2 === 0 && /^[\da-f]*$/i.test(digits) ? Buffer.from(digits, "hex") : undefined;
}
