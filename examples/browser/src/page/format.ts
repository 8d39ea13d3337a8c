import { KeymootError, type Span } from "@keymoot/sdk";

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
}

/** Shows the times within `span` in UTC, with as much of each as it takes to tell them apart. */
export function clockFor({ from, to }: Span): (time: number) => string {
  const minutes = (to - from) / 60_000;
  const [start, end] =
    minutes > 43_200 ? [0, 10] : minutes > 1440 ? [5, 16] : minutes > 60 ? [11, 16] : [11, 19];
  return (time) => new Date(time).toISOString().slice(start, end).replace("T", " ");
}

/** An error as a sentence. An outage never reads like a refusal. */
export function explain(error: unknown): string {
  const code = error instanceof KeymootError ? error.code : undefined;
  if (code === "DENIED")
    return "Refused. The window reaches outside your grant, so the servers released no key.";
  if (code === "NO_QUORUM")
    return "Too few servers are running. Nothing was refused: start one and try again.";
  return error instanceof Error ? error.message : String(error);
}
