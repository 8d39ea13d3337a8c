import type { AuditAccess } from "@keymoot/sdk";
import { useRef, useState } from "preact/hooks";
import type { SessionReply } from "../backend/app.ts";
import { AuditTrail } from "./audit-trail.tsx";
import { type Access, openAccess } from "./backend.ts";
import { readTable } from "./csv.ts";
import { FileCard } from "./file-card.tsx";
import { PasswordCard } from "./password-card.tsx";
import { ReadCard } from "./read-card.tsx";
import { type Sealed, seal } from "./records.ts";
import { Servers } from "./servers.tsx";

export function App({ session, first }: { session: SessionReply; first: Access }) {
  const current = useRef(first);
  const [sealed, setSealed] = useState<Sealed>();
  const [stopped, setStopped] = useState(session.stopped);
  const [trail, setTrail] = useState<AuditAccess[]>([]);

  async function refreshTrail(): Promise<AuditAccess[]> {
    const { accesses } = await current.current.kms.audit.query();
    setTrail(accesses);
    return accesses;
  }

  async function encrypt(file: File): Promise<void> {
    const table = await readTable(file);
    const next = await openAccess(session, table.rows[0]?.time ?? 0);
    const made = await seal(next.kms, table).catch((error: unknown) => {
      next.kms.close();
      throw error;
    });
    current.current.kms.close();
    current.current = next;
    setSealed(made);
  }

  return (
    <>
      <header>
        <h1>Keymoot</h1>
        <p class="tagline">No machine holds the key.</p>
        <p class="account">
          Signed in as <strong>{session.role}</strong>. {session.rights} <a href="/login">Switch account</a>
        </p>
      </header>
      <main class="columns">
        <div>
          <FileCard sealed={sealed} encrypt={encrypt} />
          <ReadCard
            key={sealed?.id}
            sealed={sealed}
            access={current.current}
            stopped={stopped}
            refreshTrail={refreshTrail}
          />
        </div>
        <div>
          <Servers cluster={session.cluster} stopped={stopped} onChange={setStopped} />
          <PasswordCard kms={current.current.kms} breached={session.breached} refreshTrail={refreshTrail} />
          <AuditTrail accesses={trail} />
        </div>
      </main>
    </>
  );
}
