export interface Row {
  name: string;
  value: number;
  unit: string;
  target?: number;
  met?: boolean;
}

export function atMost(name: string, value: number, unit: string, target: number): Row {
  return { name, value, unit, target, met: value <= target };
}

export function atLeast(name: string, value: number, unit: string, target: number): Row {
  return { name, value, unit, target, met: value >= target };
}

export function plain(name: string, value: number, unit: string): Row {
  return { name, value, unit };
}
