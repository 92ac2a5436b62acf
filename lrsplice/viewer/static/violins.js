// One violin per group, lying on its side so that any number of groups can be named.

import { svg } from "./dom.js";
import { fitted, fixed, reads, textWidth, whole } from "./text.js";

const FEWEST_FOR_VIOLIN = 3;
const GRID = 60;

const quantile = (sorted, share) => {
  const at = (sorted.length - 1) * share;
  return sorted[Math.floor(at)] + (sorted[Math.ceil(at)] - sorted[Math.floor(at)]) * (at % 1);
};

/** A Gaussian kernel estimate with Silverman's bandwidth, scaled to a peak of 1. */
function density(sorted, top) {
  const mean = sorted.reduce((sum, value) => sum + value) / sorted.length;
  const deviation = Math.sqrt(sorted.reduce((sum, value) => sum + (value - mean) ** 2, 0) / sorted.length);
  const spread = Math.min(deviation, (quantile(sorted, 0.75) - quantile(sorted, 0.25)) / 1.34 || deviation);
  const bandwidth = Math.max(0.9 * spread * sorted.length ** -0.2, 0.015 * top);
  const [low, high] = [Math.max(0, sorted[0] - 2.5 * bandwidth), Math.min(top, sorted.at(-1) + 2.5 * bandwidth)];
  const grid = Array.from({ length: GRID + 1 }, (_, i) => low + ((high - low) * i) / GRID);
  const heights = grid.map((at) =>
    sorted.reduce((sum, value) => sum + Math.exp(-0.5 * ((at - value) / bandwidth) ** 2), 0),
  );
  const peak = Math.max(...heights);
  const at = (value) => heights[Math.round((GRID * (value - low)) / (high - low))] / peak;
  return { grid, at };
}

/** A round number that four ticks divide evenly. Small ratios get an axis of their own. */
function axisTop({ groups, ratio }) {
  const most = groups.reduce((high, group) => group.values.reduce((a, b) => Math.max(a, b), high), 0);
  if (ratio) return [0.2, 0.4].find((top) => most <= 0.95 * top) ?? 1;
  const power = 10 ** Math.floor(Math.log10(Math.max(most, 4)));
  return power * [1.2, 2, 4, 6, 8, 10].find((step) => step * power >= most);
}

export function drawViolins(values, colour, width) {
  const { groups, ratio } = values;
  const row = groups.every(({ size }) => size === 1) ? 18 : groups.length <= 4 ? 46 : groups.length <= 12 ? 32 : 22;
  const count = (group) => (group.size > 1 ? ` (${whole(group.values.length)})` : "");
  const left = Math.min(140, 12 + Math.max(...groups.map((group) => textWidth(group.name + count(group)))));
  const [top, height, format] = [axisTop(values), row * groups.length, ratio ? fixed : reads];
  const x = (value) => left + (value / top) * (width - left - 18);

  const violin = (group, i) => {
    const y = (i + 0.5) * row;
    const sorted = [...group.values].sort((a, b) => a - b);
    const shape = sorted.length >= FEWEST_FOR_VIOLIN && density(sorted, top);
    const half = (value) => (shape ? shape.at(value) * 0.44 * row : 0);
    const side = (sign) => shape.grid.map((value) => `${x(value)},${y + sign * half(value)}`);
    const r = sorted.length > 200 ? 1.4 : sorted.length > 30 ? 2.2 : 3.2;
    const point = (value, j) =>
      svg("circle", {
        class: "point",
        cx: x(value),
        cy: y + 1.5 * half(value) * (((j * 0.618 + 0.5) % 1) - 0.5), // evenly spread, and the same every time
        r,
        fill: colour,
        "fill-opacity": sorted.length > 200 ? 0.55 : 0.85,
        stroke: "transparent",
        "stroke-width": 3,
        tip: `${group.samples[j]}: ${format(value, 3)}`,
      });
    const median = sorted.length > 1 && x(quantile(sorted, 0.5));
    const name = fitted(group.name, left - 10 - textWidth(count(group)));
    return [
      svg(
        "text",
        { x: left - 9, y: y + 4, "text-anchor": "end", tip: group.name },
        name,
        svg("tspan", { class: "muted" }, count(group)),
      ),
      shape &&
        svg("polygon", { points: [...side(-1), ...side(1).reverse()].join(" "), fill: colour, "fill-opacity": 0.2 }),
      group.values.map(point),
      median &&
        svg("rect", {
          x: median - 0.8,
          width: 1.6,
          y: y - 0.36 * row,
          height: 0.72 * row,
          fill: "var(--ink)",
          "pointer-events": "none",
        }),
    ];
  };
  const tick = (value) => [
    svg("line", { class: "rule", x1: x(value), x2: x(value), y2: height }),
    svg(
      "text",
      { x: x(value), y: height + 13, "text-anchor": "middle", class: "muted" },
      ratio ? String(+value.toFixed(2)) : reads(value),
    ),
  ];
  return svg(
    "svg",
    { id: "violins", width, height: height + 18 },
    [0, 1, 2, 3, 4].map((i) => tick((i * top) / 4)),
    groups.map(violin),
  );
}
