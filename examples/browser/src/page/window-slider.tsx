import { useRef } from "preact/hooks";
import type { Selection } from "./tree.ts";

interface Props {
  /** For each leaf, whether the grant allows it. */
  allowed: boolean[];
  selection: Selection;
  /** The time at the left edge of a leaf. */
  label(edge: number): string;
  onChange(selection: Selection): void;
}

/** Two range inputs for the window's ends, and a band between them that drags it whole. */
export function WindowSlider({ allowed, selection: [start, end], label, onChange }: Props) {
  const size = allowed.length;
  const grip = useRef({ x: 0, start: 0, leafWidth: 1 });
  const percent = (leaves: number): string => `${(100 * leaves) / size}%`;
  const ticks = new Set([0, 1, 2, 3, 4].map((quarter) => Math.round((quarter * size) / 4)));

  const handle = (name: string, value: number, move: (to: number) => Selection, side: 0 | 1) => (
    <input
      type="range"
      aria-label={name}
      aria-valuetext={label(value)}
      max={size}
      value={value}
      onInput={({ currentTarget: input }) => {
        const moved = move(input.valueAsNumber);
        input.valueAsNumber = moved[side];
        onChange(moved);
      }}
    />
  );

  return (
    <div class="slider">
      <div class="track">
        {allowed.map((inside, i) => (
          <span key={i} class={inside ? undefined : "outside"} />
        ))}
      </div>
      <div
        class="band"
        style={{ left: percent(start), width: percent(end - start) }}
        onPointerDown={({ currentTarget: band, pointerId, clientX }) => {
          band.setPointerCapture(pointerId);
          grip.current = { x: clientX, start, leafWidth: band.offsetWidth / (end - start) };
        }}
        onPointerMove={({ currentTarget: band, pointerId, clientX }) => {
          if (!band.hasPointerCapture(pointerId)) return;
          const wanted = grip.current.start + Math.round((clientX - grip.current.x) / grip.current.leafWidth);
          const moved = Math.min(Math.max(wanted, 0), size - (end - start));
          onChange([moved, moved + end - start]);
        }}
      >
        <span>
          {label(start)} to {label(end)}
        </span>
      </div>
      {handle("Start of the window", start, (to) => [Math.min(to, end - 1), end], 0)}
      {handle("End of the window", end, (to) => [start, Math.max(to, start + 1)], 1)}
      <div class="ticks">
        {[...ticks].map((edge) => (
          <span key={edge} style={{ left: percent(edge) }}>
            {label(edge)}
          </span>
        ))}
      </div>
    </div>
  );
}
