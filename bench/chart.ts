// The headline ratios as an SVG: bars on a logarithmic scale, which go left of 1× where fencelog is slower.

import { measured, type Results, short } from "./report.ts";
import type { Target } from "./targets.ts";

const [WIDTH, LEFT, RIGHT, TOP, BAR, GAP] = [780, 270, 30, 64, 15, 14];
const [LEAST, MOST] = [0.25, 600];
const TICKS = [0.5, 1, 2, 5, 10, 20, 50, 100, 200];
const COLOURS = ["#2f6fde", "#d9730d"];

const x = (ratio: number) => {
  const share = Math.log(Math.min(Math.max(ratio, LEAST), MOST) / LEAST) / Math.log(MOST / LEAST);
  return Math.round(LEFT + share * (WIDTH - LEFT - RIGHT));
};

const text = (left: number, top: number, content: string, anchor = "start") =>
  `<text x="${left}" y="${top}" text-anchor="${anchor}">${content}</text>`;

export function chart(targets: Target[], results: Results): string {
  const drawn = targets.filter(({ bar }) => bar);
  const runtimes = Object.entries(results);
  const rowHeight = runtimes.length * BAR + GAP;
  const bottom = TOP + drawn.length * rowHeight;

  const grid = TICKS.flatMap((tick) => [
    `<path d="M${x(tick)} ${TOP - 8}V${bottom}" stroke="${tick === 1 ? "#57606a" : "#d8dee4"}"/>`,
    text(x(tick), bottom + 16, `${tick}×`, "middle"),
  ]);
  const legend = runtimes.flatMap(([name], index) => [
    `<rect x="${LEFT + 130 * index}" y="34" width="12" height="12" fill="${COLOURS[index]}"/>`,
    text(LEFT + 130 * index + 18, 45, name),
  ]);
  const bars = drawn.flatMap((target, row) => [
    text(LEFT - 10, TOP + row * rowHeight + BAR + 4, target.bar ?? "", "end"),
    ...runtimes.flatMap(([, samples], index) => {
      const { median = 1 } = measured(target, samples) ?? {};
      const [top, from, to] = [
        TOP + row * rowHeight + index * BAR,
        Math.min(x(1), x(median)),
        Math.max(x(1), x(median)),
      ];
      return [
        `<rect x="${from}" y="${top}" width="${Math.max(to - from, 1)}" height="${BAR - 2}" fill="${COLOURS[index]}"/>`,
        text(to + 5, top + 11, `${short(median)}×`),
      ];
    }),
  ]);
  const title = "fencelog's rate as a multiple of each peer's";
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 30}" role="img" font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">`,
    `<title>${title}</title>`,
    '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
    `<g font-weight="600" font-size="15">${text(LEFT, 22, title)}</g>`,
    ...grid,
    ...legend,
    ...bars,
    "</svg>\n",
  ].join("\n");
}
