import type { AuditAccess } from "@keymoot/sdk";
import { useMemo, useState } from "preact/hooks";
import type { Access } from "./backend.ts";
import { clockFor, counted } from "./format.ts";
import type { Reading, Sealed } from "./records.ts";
import { coverOf, isAllowed, rootOf, type Selection, timeAt } from "./tree.ts";
import { TreeDrawing } from "./tree-drawing.tsx";
import { useReading } from "./use-reading.ts";
import { WindowSlider } from "./window-slider.tsx";

const MAX_ROWS_SHOWN = 500;

interface Props {
  access: Access;
  stopped: number[];
  refreshTrail(): Promise<AuditAccess[]>;
}

export function ReadCard({ sealed, ...props }: Props & { sealed?: Sealed }) {
  return (
    <section class="card grow" aria-label="Read a window">
      <h2>Read a window of time</h2>
      <p>The rows hang from a cipher-tree. A node's key opens what is under it, and nothing else.</p>
      {sealed ? (
        <Reader sealed={sealed} {...props} />
      ) : (
        <p class="empty">Encrypt a file, and its tree appears here.</p>
      )}
    </section>
  );
}

function Reader({ sealed, access, ...rest }: Props & { sealed: Sealed }) {
  const { leaves } = sealed;
  const root = useMemo(() => rootOf(leaves), [leaves]);
  const allowed = leaves.map((leaf) => isAllowed(leaf, access.windows));
  const [selection, setSelection] = useState(() => firstSelection(allowed));
  const { reading, release, problem, stale } = useReading({ kms: access.kms, sealed, selection, ...rest });
  const released = coverOf(root, release?.file?.parts ?? []);
  const clock = clockFor(root.span);

  return (
    <div class="reader" aria-busy={stale}>
      <TreeDrawing
        root={root}
        released={released}
        refused={problem ? selection : undefined}
        allowed={allowed}
      />
      <WindowSlider
        allowed={allowed}
        selection={selection}
        label={(i) => clock(timeAt(leaves, i))}
        onChange={setSelection}
      />
      <ul class="legend">
        <li class="released">Key released</li>
        <li class="derived">Derived in this page</li>
        <li class="locked">Still locked</li>
        <li class="outside">Outside your grant</li>
      </ul>
      <p role="status" class={problem ? "verdict bad" : "verdict"}>
        {problem ??
          (reading
            ? `Servers ${release?.servers.join(" and ") ?? ""} released ${counted(released.length, "key")} for ${counted(reading.rows.length, "row")} of ${sealed.records.toLocaleString("en")}.`
            : "Asking the servers…")}
        {reading?.withheld
          ? ` Withheld: ${counted(reading.withheld, "leaf", "leaves")} on the edge of your grant.`
          : ""}
      </p>
      {reading && <Rows {...reading} />}
    </div>
  );
}

function Rows({ header, rows }: Reading) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
    <section class="rows" tabIndex={0} aria-label="Decrypted rows">
      <table>
        <thead>
          <tr>
            {header.map((name, column) => (
              <th key={column}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(0, MAX_ROWS_SHOWN).map(({ index, cells }) => (
            <tr key={index}>
              {cells.map((cell, column) => (
                <td key={column}>{cell}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > MAX_ROWS_SHOWN && <p>And {counted(rows.length - MAX_ROWS_SHOWN, "more row")}.</p>}
    </section>
  );
}

/** Most of the first run of leaves that the grant allows. */
function firstSelection(allowed: boolean[]): Selection {
  const start = Math.max(allowed.indexOf(true), 0);
  const length = Math.max([...allowed, false].indexOf(false, start) - start, 1);
  return [start + Math.floor(length / 16), start + Math.ceil(0.8 * length)];
}
