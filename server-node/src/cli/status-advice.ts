// What `status` tells an operator to do about what it finds.

import type { ClusterStatus, HeldKey, ServerStatus } from "@keymoot/sdk";

export function adviceFor({ servers }: ClusterStatus): string[] {
  const newest = Math.max(...servers.map(({ policy }) => policy?.number ?? 0));
  const rivals = new Set(
    servers.filter(({ policy }) => policy?.number === newest).map(({ policy }) => policy?.digest),
  );
  const allKeys = newestKeys(servers);
  const latest = Math.max(...servers.map(({ description = 0 }) => description));

  const advice = servers.flatMap((server) => {
    const { id, error, problem, policy, description = latest, keys, clockOffsetMs = 0 } = server;
    const notes = [
      error?.message,
      problem && `${problem}, so it releases no shares`,
      policy &&
        policy.number < newest &&
        `it has policy ${policy.number}, not ${newest}; it catches up once it can reach another server`,
      description < latest &&
        `it has description ${description} of the cluster, not ${latest}; \`keymoot cluster move\` hands it over`,
      Math.abs(clockOffsetMs) > 30_000 &&
        `its clock is ${Math.round(clockOffsetMs / 1000)} s from this machine's`,
      ...(keys ? allKeys.map((key) => keyAdvice(key, keys)) : []),
      ...(keys?.flatMap(barAdvice) ?? []),
    ];
    return notes.filter(Boolean).map((note) => `server ${id}: ${note}`);
  });
  if (allKeys.some(({ moved, state }) => !moved && state !== "destroyed"))
    advice.push(
      "some keys are still shared as before the cluster changed: `keymoot cluster move` moves them",
    );
  for (const { name, version, fingerprint } of allKeys) {
    const held = servers.flatMap(({ keys = [] }) => keys.filter((key) => key.fingerprint === fingerprint));
    const states = new Set(held.map(({ state }) => state));
    const cure = states.has("destroyed") ? "retire it and destroy it again" : "retire or reinstate it again";
    if (states.size > 1)
      advice.push(`the servers differ on the state of version ${version} of key ${name}: ${cure}`);
  }
  if (rivals.size > 1)
    advice.push(`the servers hold different policies numbered ${newest}: apply a new one to settle it`);
  return advice;
}

/** Every key that any server holds, in its latest epoch. */
export function newestKeys(servers: ServerStatus[]): HeldKey[] {
  const held = servers.flatMap(({ keys = [] }) => keys).sort((a, b) => a.epoch - b.epoch);
  const newest = [...new Map(held.map((key) => [key.fingerprint, key])).values()];
  return newest.sort((a, b) => a.name.localeCompare(b.name, "en") || a.version - b.version);
}

function keyAdvice(
  { name, version, fingerprint, epoch, state, moved }: HeldKey,
  keys: HeldKey[],
): string | undefined {
  if (state === "destroyed" || !moved) return undefined;
  const held = keys.find((key) => key.fingerprint === fingerprint);
  const [key, cure] = [
    `key ${name}, version ${version}`,
    `\`keymoot key refresh ${name}\` gives it a new share`,
  ];
  if (!held) return `it does not serve ${key}; ${cure}`;
  if (held.epoch < epoch) return `it has epoch ${held.epoch} of ${key}, not ${epoch}; ${cure}`;
  return held.damaged ? `its share of ${key}, is damaged; ${cure}` : undefined;
}

function barAdvice({ name, version, state, barred = [], restored }: HeldKey): string[] {
  if (state === "destroyed") return [];
  const [key, refresh] = [`key ${name}, version ${version}`, `\`keymoot key refresh ${name}\``];
  const advice = barred.map(({ server, cause }) =>
    cause === "failed"
      ? `it bars server ${server} from ${key}, for failing a check that an honest server passes. One of the two is at fault: find out which, and then ${refresh} lifts the bar`
      : `it bars server ${server} from ${key}, since too many checks were cut short; ${refresh} lifts the bar`,
  );
  if (restored)
    advice.push(
      `its share of ${key}, is from a backup, so it may have forgotten a bar; ${refresh} makes that harmless`,
    );
  return advice;
}
