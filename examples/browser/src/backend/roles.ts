// The app's own access rules, as the scopes of a grant.

import type { GrantScope, Span } from "@keymoot/sdk";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;

export const ROLES = {
  analyst: "May read only records from working hours, 09:00 to 17:00 UTC.",
  supervisor: "May read every record.",
};

export type Role = keyof typeof ROLES;

export function isRole(name: unknown): name is Role {
  return typeof name === "string" && Object.hasOwn(ROLES, name);
}

/** The times that a role may read, or `undefined` for all. One grant covers a week from the day of `start`. */
export function windowsOf(role: Role, start: number): Span[] | undefined {
  if (role === "supervisor") return undefined;
  const days = Array.from({ length: 7 }, (_, i) => (Math.floor(start / DAY) + i) * DAY);
  return days.map((day) => ({ from: day + 9 * HOUR, to: day + 17 * HOUR }));
}

export function scopesOf(windows: Span[] | undefined): GrantScope[] {
  return [
    { key: "default", operations: ["encrypt"] },
    ...(windows ?? [{}]).map(
      (window): GrantScope => ({ key: "default", operations: ["decrypt"], ...window }),
    ),
    { key: "passwords", operations: ["oprf"] },
    { key: "*", operations: ["audit"] },
  ];
}
