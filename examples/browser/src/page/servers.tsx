import type { ClusterDescription } from "@keymoot/sdk";
import { setRunning } from "./backend.ts";
import { useAction } from "./use-action.ts";

interface Props {
  cluster: ClusterDescription;
  stopped: number[];
  onChange(stopped: number[]): void;
}

export function Servers({ cluster: { servers, threshold }, stopped, onChange }: Props) {
  const { busy, problem, run } = useAction();
  return (
    <section class="card" aria-label="Key servers" aria-busy={busy}>
      <h2>Stop a server</h2>
      <p role="status" class={problem && "bad"}>
        {problem ?? `Any ${threshold} of these ${servers.length} processes can serve you.`}
      </p>
      <ul class="servers">
        {servers.map(({ id }) => {
          const down = stopped.includes(id);
          const verb = down ? "Start" : "Stop";
          return (
            <li key={id} class={down ? "down" : "up"}>
              <strong>Server {id}</strong>
              <small>{down ? "stopped" : "running"}</small>
              <button
                type="button"
                aria-label={`${verb} server ${id}`}
                onClick={() => run(() => setRunning(id, down).then(onChange))}
              >
                {verb}
              </button>
            </li>
          );
        })}
      </ul>
    </section>
  );
}
