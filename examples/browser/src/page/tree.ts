// The shape of a file's cipher-tree. A node's key opens every record under it, and no other.

import type { Part, Span } from "@keymoot/sdk";

const CHILDREN = 4;

export interface TreeNode {
  /** The records under it. */
  first: number;
  count: number;
  span: Span;
  /** The leaves under it, half-open. */
  start: number;
  end: number;
  level: number;
  children: TreeNode[];
}

/** Leaves `start` to `end`, half-open. */
export type Selection = [start: number, end: number];

/** The leaves of records at these times, in order, at `grain` records a leaf. */
export function leavesOf(times: number[], grain: number): TreeNode[] {
  return chunks(times, grain).map((own, i) => {
    const span = { from: Math.min(...own), to: Math.max(...own) + 1 };
    return { first: i * grain, count: own.length, span, start: i, end: i + 1, level: 0, children: [] };
  });
}

export function rootOf(nodes: TreeNode[]): TreeNode {
  if (nodes.length === 1 && nodes[0]) return nodes[0];
  const join = (left: TreeNode, right: TreeNode): TreeNode => ({
    ...left,
    end: right.end,
    count: left.count + right.count,
    span: { from: left.span.from, to: right.span.to },
  });
  const parentOf = (children: TreeNode[]): TreeNode => {
    const whole = children.reduce(join);
    return { ...whole, level: whole.level + 1, children };
  };
  return rootOf(chunks(nodes, CHILDREN).map(parentOf));
}

/** The fewest nodes that hold exactly the records of `parts`. */
export function coverOf(node: TreeNode, parts: Part[]): TreeNode[] {
  const overlap = ({ first, count }: Part): number =>
    Math.max(Math.min(first + count, node.first + node.count) - Math.max(first, node.first), 0);
  const held = parts.reduce((sum, part) => sum + overlap(part), 0);
  return held >= node.count ? [node] : node.children.flatMap((child) => coverOf(child, parts));
}

/** The time at the left edge of leaf `i`, or at the right edge of the last. */
export function timeAt(leaves: TreeNode[], i: number): number {
  return leaves[i]?.span.from ?? leaves.at(-1)?.span.to ?? 0;
}

/** The times of some leaves. It reaches past rows that share their time with the next leaf's. */
export function windowOf(leaves: TreeNode[], [start, end]: Selection): Span {
  return { from: timeAt(leaves, start), to: Math.max(timeAt(leaves, end), leaves[end - 1]?.span.to ?? 0) };
}

export function isAllowed({ span }: TreeNode, windows: Span[] | undefined): boolean {
  return windows?.some(({ from, to }) => from <= span.from && span.to <= to) ?? true;
}

function chunks<T>(items: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) =>
    items.slice(i * size, (i + 1) * size),
  );
}
