// Reads a URL by byte range.
//
// Every request is a GET whose only header is a plain `Range`: a presigned URL allows no other method,
// and a browser sends that without a preflight. The query may be a credential, so no error holds it,
// nor the words of `fetch` or of the server, which may quote it.

import pRetry from "p-retry";
import { hasCode, KeymootError } from "../errors.ts";
import { onAbort } from "../net/abort.ts";
import { own } from "../threads/buffers.ts";
import { PROBE_BYTES, type RangeSource } from "./ranges.ts";

/** Five tries, over about four seconds. */
export const STORAGE_RETRIES = { retries: 4, minTimeout: 200, randomize: true };
/** How long a server may stay silent. */
export const STORAGE_SILENCE_MS = 30_000;

/** A URL as errors may show it: without its query, fragment or password. */
export function nameOfUrl(url: string | URL): string {
  const parsed = parse(url);
  return parsed.origin + parsed.pathname;
}

/** Opens an http(s) URL. Every later read checks that it is still the same object. */
export async function openUrl(
  url: string | URL,
  { signal }: { signal?: AbortSignal } = {},
): Promise<RangeSource> {
  const object = new HttpObject(parse(url));
  const start = await object.get(0, PROBE_BYTES, signal);
  // A browser hides Content-Range unless the server exposes it, but never Content-Length.
  const size = object.size ?? (start.length < PROBE_BYTES ? start.length : await object.measure(signal));
  return {
    size,
    read: async (offset, length, signal) =>
      offset + length <= start.length
        ? start.subarray(offset, offset + length)
        : own(await object.get(offset, length, signal)),
  };
}

function parse(url: string | URL): URL {
  const base = globalThis.location?.href;
  const parsed = URL.canParse(url, base) ? new URL(url, base) : undefined;
  if (parsed?.protocol !== "http:" && parsed?.protocol !== "https:")
    throw new KeymootError("INVALID_INPUT", "a file given as text must be a valid http or https URL");
  if (parsed.username || parsed.password)
    throw new KeymootError("INVALID_INPUT", "a URL must not hold a user name or a password: presign it");
  return parsed;
}

class HttpObject {
  size?: number;
  readonly #url: URL;
  #version?: string;

  constructor(url: URL) {
    this.#url = url;
  }

  /** Gives fewer than `length` bytes only where the object ends. */
  get(offset: number, length: number, signal?: AbortSignal): Promise<Uint8Array> {
    return this.#request(`${offset}-${offset + length - 1}`, signal, async (response, heard) => {
      if (response.status === 416) return new Uint8Array();
      const [, first, total] =
        /^bytes (\d+)-\d+\/(\d+)$/.exec(response.headers.get("content-range") ?? "") ?? [];
      if (total !== undefined) this.size ??= Number(total);
      if (total !== undefined && this.size !== Number(total)) throw this.#changed();
      const inPlace = response.status === 206 ? Number(first ?? offset) === offset : offset === 0;
      if (!inPlace) throw this.#ignoresRange();

      const bytes = new Uint8Array(length);
      let filled = 0;
      const body = response.body?.getReader();
      for (let next = await body?.read(); next?.value; next = await body?.read()) {
        if (filled + next.value.length > length) throw this.#ignoresRange();
        bytes.set(next.value, filled);
        filled += next.value.length;
        heard();
      }
      if (this.size !== undefined && filled < Math.min(length, this.size - offset))
        throw this.#unavailable("the answer was cut off");
      return bytes.subarray(0, filled);
    });
  }

  /** Asks for everything, and hangs up after the headers. */
  measure(signal?: AbortSignal): Promise<number> {
    return this.#request("0-", signal, async ({ headers }) => {
      this.size = Number(headers.get("content-length") ?? Number.NaN);
      if (Number.isSafeInteger(this.size)) return this.size;
      throw this.#error("INVALID_INPUT", "the server gives no size. It must send and expose Content-Range");
    });
  }

  #request<T>(
    range: string,
    signal: AbortSignal | undefined,
    read: (response: Response, heard: () => void) => Promise<T>,
  ): Promise<T> {
    const attempt = async (): Promise<T> => {
      const hangUp = new AbortController();
      const stop = (): void => hangUp.abort();
      let timer = setTimeout(stop, STORAGE_SILENCE_MS);
      const heard = (): void => {
        clearTimeout(timer);
        timer = setTimeout(stop, STORAGE_SILENCE_MS);
      };
      const stopListening = onAbort(signal, stop);
      try {
        // A browser's cache would make ranges of one URL wait for each other, and could hide a change.
        const init = { headers: { range: `bytes=${range}` }, cache: "no-store" } as const;
        const response = await fetch(this.#url, { ...init, signal: hangUp.signal });
        this.#check(response);
        return await read(response, heard);
      } catch (error) {
        signal?.throwIfAborted();
        if (error instanceof KeymootError) throw error;
        throw this.#unavailable(hangUp.signal.aborted ? "the server stopped answering" : failureOf(error));
      } finally {
        clearTimeout(timer);
        stopListening();
        stop();
      }
    };
    const shouldRetry = ({ error }: { error: Error }): boolean => hasCode(error, "STORAGE_UNAVAILABLE");
    return pRetry(attempt, { ...STORAGE_RETRIES, signal, shouldRetry });
  }

  #check({ status, headers }: Response): void {
    const opened = this.#version !== undefined;
    if (status === 408 || status === 429 || status >= 500) throw this.#unavailable(`HTTP ${status}`);
    if (opened && [404, 410, 416].includes(status)) throw this.#changed();
    if (![200, 206, 416].includes(status)) {
      const hint = [400, 401, 403].includes(status) ? ". If the URL is presigned, it may have expired" : "";
      throw this.#error("INVALID_INPUT", `HTTP ${status}${hint}`);
    }
    const version = headers.get("etag") ?? headers.get("last-modified") ?? "";
    this.#version ??= version;
    if (version !== this.#version) throw this.#changed();
  }

  #changed(): KeymootError {
    return this.#error("CONFLICT", "it changed while it was being read");
  }

  #ignoresRange(): KeymootError {
    return this.#error("INVALID_INPUT", "the server ignores Range requests. Download the file first");
  }

  #unavailable(reason: string): KeymootError {
    return this.#error("STORAGE_UNAVAILABLE", reason);
  }

  #error(code: KeymootError["code"], reason: string): KeymootError {
    return new KeymootError(code, `cannot read ${nameOfUrl(this.#url)}: ${reason}`);
  }
}

/** Node gives a code, such as ECONNREFUSED. A browser does not tell a network failure from a CORS refusal. */
function failureOf(error: unknown): string {
  const code = (error as { cause?: { code?: unknown } }).cause?.code;
  if (typeof code === "string") return `the connection failed (${code})`;
  return `the connection failed${"location" in globalThis ? ", or CORS does not allow this origin" : ""}`;
}
