// Records are confidential, so a message quotes nothing from the input but column names and times.
import { KeymootError } from "@keymoot/sdk";

export function invalid(message: string): KeymootError {
  return new KeymootError("INVALID_INPUT", message);
}

/** Puts the line number in front of an error about one record. */
export function onLine(line: number, error: unknown): unknown {
  return error instanceof KeymootError ? invalid(`Line ${line}: ${error.message}`) : error;
}

export function unclosedQuote(line: number): KeymootError {
  return invalid(
    `Line ${line}: a quoted field opens here and is not closed before a delimiter or a line ending. ` +
      'Close it and double the quotes inside it (""), or pass --format lines.',
  );
}

export function tooLarge(line: number, what: string, limit: number, quoteLine?: number): KeymootError {
  const cure =
    quoteLine === undefined
      ? "Shorten it, or check that --format matches the input."
      : `The quote that opens on line ${quoteLine} is not closed by then. Close it, or pass --format lines.`;
  return new KeymootError(
    "LIMIT_EXCEEDED",
    `Line ${line}: ${what} is over the limit of ${limit} bytes. ${cure}`,
  );
}
