import type { Socket } from "../net/socket.ts";

export { spawnThread } from "./browser-thread.ts";

/** Whether this thread also draws a page, and so must never be kept busy. */
export const drawsPage: boolean = true;

export async function compileEmbedded(base64: string): Promise<WebAssembly.Module> {
  const text = atob(base64);
  const gzipped = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) gzipped[i] = text.charCodeAt(i);
  const bytes = new Blob([gzipped]).stream().pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compile(await new Response(bytes).arrayBuffer());
}

export function openSocket(url: string): Socket {
  return new WebSocket(url);
}

export function unref(_timer: ReturnType<typeof setTimeout>): void {}

export function coreCount(): number {
  return navigator.hardwareConcurrency;
}

/** A message, because a timer is held back for up to a second in a hidden tab. */
export function nextTask(): Promise<unknown> {
  const { port1, port2 } = new MessageChannel();
  return new Promise((resolve) => {
    port1.onmessage = resolve;
    port2.postMessage(undefined);
  }).finally(() => port1.close());
}
