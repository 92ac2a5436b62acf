// Every pair of groups: the difference of their medians above the diagonal, and its p-value below.

import { svg } from "./dom.js";
import { chance, fitted, lines, signed, textWidth } from "./text.js";

const FULL_CHANGE = 0.5; // of a ratio, for the strongest colour
const FULL_EVIDENCE = 6; // as −log10 p
const SLANT = Math.SQRT1_2;

export function drawHeatmap({ groups, p, ratio }, medians, width) {
  const count = groups.length;
  const named = count <= 24;
  const names = groups.map(({ name }) => fitted(name, 84));
  const widest = Math.max(...names.map((name) => textWidth(name)));
  const left = named ? widest + 10 : 0;
  const cellWidth = Math.min(92, (width - left) / count);
  const cellHeight = Math.min(26, cellWidth);
  const slanted = widest + 6 > cellWidth;
  const top = !named ? 0 : slanted ? 14 + SLANT * widest : 18;
  const written = cellWidth >= 48;
  const pText = (value) => (cellWidth >= 76 && value !== null ? "p = " : "") + chance(value);
  const full = ratio ? FULL_CHANGE : Math.max(1, ...medians);

  const cell = (i, j) => {
    const [first, second] = [Math.min(i, j), Math.max(i, j)];
    const change = medians[first] === null || medians[second] === null ? null : medians[second] - medians[first];
    const changeText = signed(change, ratio ? 2 : 0);
    const [fill, strength, text] =
      j > i
        ? [change > 0 ? "var(--vermilion)" : "var(--blue)", Math.abs(change) / full, changeText]
        : ["var(--green)", p[i][j] === null ? 0 : -Math.log10(p[i][j]) / FULL_EVIDENCE, pText(p[i][j])];
    const box = { x: left + j * cellWidth, y: top + i * cellHeight, width: cellWidth - 1, height: cellHeight - 1 };
    if (i === j) return svg("rect", { ...box, fill: "var(--faint)", tip: groups[i].name });
    const tip = lines(
      `${groups[second].name} − ${groups[first].name}`,
      `${ratio ? "ΔPSI" : "Difference"} ${changeText}, p = ${chance(p[i][j])}`,
    );
    return svg(
      "g",
      { tip },
      svg("rect", { ...box, fill, "fill-opacity": 0.05 + 0.65 * Math.min(1, strength) }),
      written &&
        svg("text", { x: box.x + cellWidth / 2, y: box.y + cellHeight / 2 + 4, "text-anchor": "middle" }, text),
    );
  };
  const titles = (name, i) => {
    const [x, y] = [left + (i + 0.5) * cellWidth, top - 5];
    const look = slanted ? { "text-anchor": "end", transform: `rotate(45 ${x} ${y})` } : { "text-anchor": "middle" };
    return [
      svg("text", { x, y, ...look }, name),
      svg("text", { x: left - 6, y: top + (i + 0.5) * cellHeight + 3, "text-anchor": "end" }, name),
    ];
  };
  const key = (words, fill, i) => [
    svg("rect", {
      x: (i * width) / 3,
      y: top + count * cellHeight + 6,
      width: 10,
      height: 10,
      fill,
      "fill-opacity": 0.7,
    }),
    svg("text", { x: (i * width) / 3 + 14, y: top + count * cellHeight + 15, class: "muted" }, words),
  ];
  const digits = ratio ? 1 : 0;
  return svg(
    "svg",
    { id: "heatmap", width, height: top + count * cellHeight + (written ? 2 : 20) },
    named && names.map(titles),
    groups.map((_, i) => groups.map((_, j) => cell(i, j))),
    !written && [
      key(`${signed(-full, digits)} or less`, "var(--blue)", 0),
      key(`${signed(full, digits)} or more`, "var(--vermilion)", 1),
      key(`p ≤ 1e-${FULL_EVIDENCE}`, "var(--green)", 2),
    ],
  );
}
