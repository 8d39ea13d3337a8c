import type { Keymoot } from "@keymoot/sdk";
import { useState } from "preact/hooks";
import { useAction } from "./use-action.ts";

interface Props {
  kms: Keymoot;
  breached: string[];
  refreshTrail(): Promise<unknown>;
}

export function PasswordCard({ kms, breached, refreshTrail }: Props) {
  const { busy, problem, run } = useAction();
  const [password, setPassword] = useState("");
  const [checked, setChecked] = useState<{ password: string; found: boolean }>();
  const found = checked?.password === password ? checked.found : undefined;

  async function lookUp(): Promise<void> {
    const { outputs } = await kms.oprf("passwords").evaluate([password]);
    const hex = Array.from(outputs[0] ?? [], (byte) => byte.toString(16).padStart(2, "0")).join("");
    setChecked({ password, found: breached.includes(hex) });
    await refreshTrail();
  }

  const verdict = found ? "It is on the list." : "It is not on the list.";
  return (
    <section class="card" aria-label="Password lookup" aria-busy={busy}>
      <h2>Look up a password privately</h2>
      <p>Is it one of {breached.length} common ones? The servers see only a blinded point.</p>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          run(lookUp);
        }}
      >
        <input
          type="text"
          aria-label="Password"
          placeholder="Try letmein"
          autocomplete="off"
          spellcheck={false}
          required
          value={password}
          onInput={({ currentTarget }) => setPassword(currentTarget.value)}
        />
        <button type="submit">Look up</button>
      </form>
      <p role="status" class={problem || found ? "verdict bad" : "verdict"}>
        {problem ?? (found === undefined ? "" : `${verdict} No server learnt it, or the answer.`)}
      </p>
    </section>
  );
}
