import { useState } from "preact/hooks";
import { counted } from "./format.ts";
import type { Sealed } from "./records.ts";
import { sampleFile } from "./sample.ts";
import { useAction } from "./use-action.ts";

export function FileCard({ sealed, encrypt }: { sealed?: Sealed; encrypt(file: File): Promise<void> }) {
  const { busy, problem, run } = useAction();
  const [hovering, setHovering] = useState(false);
  const take = (file?: File): void => file && run(() => encrypt(file));

  return (
    <section
      class={hovering ? "card file hovering" : "card file"}
      aria-label="Encrypt a file"
      aria-busy={busy}
      onDragOver={(event) => {
        event.preventDefault();
        setHovering(true);
      }}
      onDragLeave={() => setHovering(false)}
      onDrop={(event) => {
        event.preventDefault();
        setHovering(false);
        take(event.dataTransfer?.files[0]);
      }}
    >
      <div>
        <h2>Encrypt a file</h2>
        <p role="status" class={problem && "bad"}>
          {problem ??
            (sealed
              ? `${sealed.name}: ${counted(sealed.records, "row")}, now ${counted(sealed.blob.size, "byte")} of ciphertext.`
              : "Drop a CSV with a column of times here. It never leaves this page.")}
        </p>
      </div>
      <button type="button" class={sealed ? undefined : "primary"} onClick={() => take(sampleFile())}>
        Use the sample
      </button>
      <label class="button">
        Choose a CSV
        <input
          type="file"
          class="unseen"
          accept=".csv,text/csv"
          onChange={({ currentTarget: input }) => {
            take(input.files?.[0]);
            input.value = "";
          }}
        />
      </label>
    </section>
  );
}
