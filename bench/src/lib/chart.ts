import type { Row } from "./row.ts";

const [LABELS, PLOT, LINE, TOP] = [400, 420, 22, 48];
/** The axis runs from an eighth of the target to 32 times it, in doublings. */
const [LEFT, RIGHT] = [-3, 5];

/** An SVG with a bar for each row that has a target: how many times better than it the row is. */
export function chartOf(all: Row[]): string {
  const rows = all.filter(({ target, unit }) => target && ["NP", "records/s", "rounds"].includes(unit));
  const x = (doublings: number): number =>
    Math.round(LABELS + (PLOT * (Math.min(Math.max(doublings, LEFT), RIGHT) - LEFT)) / (RIGHT - LEFT));
  const height = TOP + LINE * rows.length + 8;
  const text = (left: number, top: number, anchor: string, words: string): string =>
    `<text x="${left}" y="${top}" text-anchor="${anchor}">${words.replace(/[<&]/g, (c) => `&#${c.charCodeAt(0)};`)}</text>`;

  const axis = Array.from({ length: RIGHT - LEFT + 1 }, (_, i) => LEFT + i).flatMap((at) => [
    `<path d="M${x(at)} ${TOP - 4}V${height}" stroke="${at === 0 ? "#333" : "#ddd"}"/>`,
    text(x(at), TOP - 10, "middle", at === 0 ? "target" : at < 0 ? `1/${2 ** -at}` : `${2 ** at}×`),
  ]);
  const bars = rows.flatMap(({ name, value, target = 0, met }, i) => {
    const margin = Math.abs(Math.log2(value / target)) * (met ? 1 : -1);
    const [top, end] = [TOP + LINE * i, x(margin)];
    return [
      text(LABELS - 8, top + 13, "end", name),
      `<path d="M${x(0)} ${top + 9}H${end}" stroke="${met ? "#2a7ab0" : "#d1495b"}" stroke-width="14"/>`,
      text(Math.max(end, x(0)) + 6, top + 13, "start", `${(2 ** margin).toPrecision(2)}×`),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${LABELS + PLOT + 50} ${height}" font-family="sans-serif" font-size="12">`,
    "<title>Measured speed, as a multiple of each target</title>",
    '<rect width="100%" height="100%" fill="white"/>',
    text(x(1), 16, "middle", "Measured speed, as a multiple of each target"),
    ...axis,
    ...bars,
    "</svg>\n",
  ].join("\n");
}
