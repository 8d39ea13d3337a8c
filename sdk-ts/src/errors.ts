import type { ErrorCode as CoreErrorCode, Part, Span } from "../wasm/keymoot.js";

/** Messages may be reworded; codes stay. docs/sdk.md says what each means. */
export const ERROR_CODES = [
  "INVALID_INPUT",
  "LIMIT_EXCEEDED",
  "UNKNOWN_KEY",
  "WRONG_KEY_KIND",
  "CONFLICT",
  "DENIED",
  "WITHHELD",
  "QUOTA_EXCEEDED",
  "GRANT_EXPIRED",
  "GRANT_UNAVAILABLE",
  "CLOCK_SKEW",
  "NO_QUORUM",
  "ABORTED",
  "UNAVAILABLE",
  "STORAGE_UNAVAILABLE",
  "PEER_MISBEHAVED",
  "DAMAGED_DATA",
  "UNSUPPORTED_VERSION",
  "WRONG_CLUSTER",
  "UNEXPECTED_FILE",
] as const;

export type ErrorCode = (typeof ERROR_CODES)[number];

export interface ErrorDetails {
  /** The servers that are at fault, missing, or that refused. */
  servers?: number[];
  /** With `DENIED`: the time windows that the caller may read, if it was a window that refused it. */
  allowed?: Span[];
  /** With `QUOTA_EXCEEDED`: how long until the request could succeed. Absent if it never could. */
  retryAfterMs?: number;
  /** With `WITHHELD`: the leaves that were left out. */
  withheld?: Part[];
}

export interface PlainError extends ErrorDetails {
  code: ErrorCode;
  message: string;
}

/** Every error that Keymoot raises on purpose. The core throws this class too. */
export class KeymootError extends Error implements PlainError {
  override readonly name = "KeymootError";
  readonly code: ErrorCode;
  readonly servers: number[];
  declare readonly allowed?: Span[];
  declare readonly retryAfterMs?: number;
  declare readonly withheld?: Part[];

  // Naming the core's codes here makes the compiler check that they are all in the list above.
  constructor(code: ErrorCode | CoreErrorCode, message: string, details: ErrorDetails & ErrorOptions = {}) {
    const { cause, servers = [], ...rest } = details;
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.servers = servers;
    Object.assign(this, rest);
  }

  static from({ code, message, ...details }: PlainError): KeymootError {
    return new KeymootError(code, message, details);
  }

  /** The form in which the error crosses a thread or a connection. */
  toJSON(): PlainError {
    const { name: _, ...fields } = { ...this };
    return { ...fields, code: this.code, message: this.message };
  }
}

export function clientClosed(): KeymootError {
  return new KeymootError("UNAVAILABLE", "this client was closed");
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is KeymootError {
  return error instanceof KeymootError && codes.includes(error.code);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
