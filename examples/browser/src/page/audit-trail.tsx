import type { AuditAccess } from "@keymoot/sdk";
import { counted } from "./format.ts";

const MAX_SHOWN = 100;

export function AuditTrail({ accesses }: { accesses: AuditAccess[] }) {
  const shown = accesses
    .filter(({ principal }) => principal !== "admin")
    .slice(-MAX_SHOWN)
    .reverse();
  return (
    <section class="card grow" aria-label="Audit trail">
      <h2>Audit trail</h2>
      <p>Each server logs before it answers.</p>
      {shown.length === 0 ? (
        <p class="empty">Your requests appear here.</p>
      ) : (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        <ol class="trail" tabIndex={0} aria-label="Requests, newest first">
          {shown.map((access, i) => (
            <Entry key={accesses.length - i} access={access} />
          ))}
        </ol>
      )}
    </section>
  );
}

function Entry({ access }: { access: AuditAccess }) {
  const { time, principal, operation, outcome, file, servers, deniedBy } = access;
  const denied = outcome === "denied";
  const rows = file?.parts.reduce((sum, { count }) => sum + count, 0);
  const what =
    rows === undefined ? "a blinded input" : rows === 0 ? "a header or manifest" : counted(rows, "row");
  return (
    <li class={denied ? "denied" : undefined}>
      <strong>
        {operation === "oprf" ? "evaluate" : operation} {what}
      </strong>
      <span class="badge">{outcome}</span>
      <small>
        {principal}, at {new Date(time).toLocaleTimeString("en-GB")}
      </small>
      <small>by server {(denied ? deniedBy : servers).join(" and ")}</small>
    </li>
  );
}
