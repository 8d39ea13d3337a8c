import type { JSX } from "preact";
import { counted } from "./format.ts";
import type { Selection, TreeNode } from "./tree.ts";

const [WIDTH, HEIGHT, TOP, LEAF_HEIGHT] = [800, 200, 16, 20];

interface Props {
  root: TreeNode;
  released: TreeNode[];
  /** The leaves of a read that failed. */
  refused?: Selection;
  allowed: boolean[];
}

export function TreeDrawing({ root, released, refused: [from, to] = [0, 0], allowed }: Props) {
  const step = WIDTH / root.end;
  const x = ({ start, end }: TreeNode): number => (step * (start + end)) / 2;
  const y = ({ level }: TreeNode): number =>
    HEIGHT - LEAF_HEIGHT - (level / (root.level || 1)) * (HEIGHT - LEAF_HEIGHT - TOP);

  function draw(node: TreeNode, underKey: boolean): JSX.Element {
    const state = released.includes(node) ? "released" : underKey ? "derived" : "locked";
    const open = state !== "locked";
    const refused = node.start >= from && node.end <= to && !allowed[node.start];
    return (
      <g key={node.start}>
        {node.children.map((child) => {
          const middle = (y(node) + y(child)) / 2;
          const curve = `M${x(node)} ${y(node)}C${x(node)} ${middle} ${x(child)} ${middle} ${x(child)} ${y(child)}`;
          return <path key={child.start} class={open ? "edge open" : "edge"} d={curve} />;
        })}
        {node.children.map((child) => draw(child, open))}
        {node.level === 0 ? (
          <rect
            class={refused ? "refused" : state}
            x={step * node.start + 1.5}
            y={y(node)}
            width={step - 3}
            height={LEAF_HEIGHT - 2}
            rx={2.5}
          />
        ) : (
          <circle
            class={state}
            cx={x(node)}
            cy={y(node)}
            r={3 + 2 * node.level + (state === "released" ? 3 : 0)}
          />
        )}
      </g>
    );
  }

  const summary = `A tree of ${counted(root.end, "leaf", "leaves")}, with ${counted(released.length, "key")} released`;
  return (
    <svg class="tree" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} role="img" aria-label={summary}>
      {draw(root, false)}
    </svg>
  );
}
