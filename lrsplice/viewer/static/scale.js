// From genome positions to pixels, with introns shrunk as in the plots.

import { colourOf } from "./choice.js";
import { svg } from "./dom.js";
import { textWidth, whole } from "./text.js";

const INTRON_POWER = 0.7;
const MARGIN = 0.005;
const STUB = 60; // nt of exon drawn at a splice site whose exon is unknown

export function merged(intervals) {
  const union = [];
  for (const [start, end] of [...intervals].sort((a, b) => a[0] - b[0])) {
    if (union.length && start <= union.at(-1)[1]) union.at(-1)[1] = Math.max(union.at(-1)[1], end);
    else union.push([start, end]);
  }
  return union;
}

/** Short stretches at the splice sites that lie in none of the gene's exons. */
export function stubsOf(gene) {
  const junctions = gene.edges.filter((edge) => edge.kind === "junction");
  const sites = junctions.flatMap(({ start, end }) => [start, end]);
  const outside = (base) => !gene.exons.some(([start, end]) => start <= base && base < end);
  const room = (site, side) => Math.min(STUB, ...sites.map((other) => side * (other - site)).filter((gap) => gap > 0));
  return junctions
    .flatMap(({ start, end }) => [
      outside(start - 1) && [start - room(start, -1), start],
      outside(end) && [end, end + room(end, 1)],
    ])
    .filter(Boolean);
}

function interpolated(value, from, to) {
  let [low, high] = [0, from.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (from[middle] <= value) low = middle;
    else high = middle;
  }
  return to[low] + ((value - from[low]) * (to[high] - to[low])) / (from[high] - from[low]);
}

/** Introns take at most half of the width. `region` is the stretch to show, by default all. */
export function makeScale(gene, shrink, region, width) {
  const ends = [
    [gene.start, gene.start + 1],
    [gene.end - 1, gene.end],
  ];
  const positions = merged([...gene.exons, ...gene.stubs, ...ends]).flat();
  const widths = positions.slice(1).map((end, i) => (end - positions[i]) ** (shrink && i % 2 ? INTRON_POWER : 1));
  const total = (parity) => widths.reduce((sum, size, i) => sum + (i % 2 === parity ? size : 0), 0);
  const squeeze = shrink ? Math.min(1, total(0) / total(1)) : 1;
  const places = [0];
  widths.forEach((size, i) => places.push(places[i] + size * (i % 2 ? squeeze : 1)));

  const place = (position) => interpolated(position, positions, places);
  let [left, right] = region ? region.map(place) : [0, places.at(-1)];
  const margin = (right - left) * (region ? 0.08 : MARGIN);
  [left, right] = [left - margin, right + margin];
  return {
    width,
    x: (position) => ((place(position) - left) / (right - left)) * width,
    position: (x) => Math.round(interpolated(left + (x / width) * (right - left), places, positions)),
  };
}

export function drawAxis(gene, { left, scale, width }) {
  const count = Math.max(2, Math.min(6, Math.floor(scale.width / (2 * textWidth(whole(gene.end))))));
  const tick = (_, i) => {
    const base = Math.max(
      0,
      scale.position((scale.width * (MARGIN + i / (count - 1))) / (1 + 2 * MARGIN)) - (i === count - 1),
    );
    const x = left + scale.x(base);
    const anchor = i === 0 ? "start" : i === count - 1 ? "end" : "middle";
    return [
      svg("line", { x1: x, x2: x, y1: 16, y2: 21, stroke: "var(--grey)" }),
      svg("text", { x, y: 12, "text-anchor": anchor, class: "muted" }, whole(base + 1)),
    ];
  };
  return svg(
    "svg",
    { width, height: 24 },
    svg("text", { y: 16, class: "muted" }, { "+": "5′ → 3′, plus strand", "-": "3′ ← 5′, minus strand" }[gene.strand]),
    svg("line", { x1: left, x2: left + scale.width, y1: 21, y2: 21, stroke: "var(--grey)" }),
    Array.from({ length: count }, tick),
  );
}

/** The part of a track that lies on the genome, which clips what is zoomed out of sight. */
export function onGenome({ left, scale }, height, choice, ...children) {
  const { event } = choice;
  const shaded = event ? [[event.start, event.end]] : (choice.versus?.stretches ?? []);
  const fill = event ? "var(--page)" : "var(--differs)";
  const bands = shaded.map((piece) => stretch(scale, piece, height / 2, height, { fill, class: "band" }));
  const site = ({ name }, i) => {
    const x = scale.x(Number(name.split(":")[1]) - 0.5);
    return svg("line", { class: "site", x1: x, x2: x, y2: height, stroke: colourOf(i), "stroke-dasharray": "3 2" });
  };
  const sites = event?.kind === "end" && event.alternatives.map(site);
  return svg("svg", { x: left, width: scale.width, height }, bands, sites, children);
}

/** A box that stays visible however short it is. */
export function stretch(scale, [start, end], middle, height, properties) {
  const x = scale.x(start);
  return svg("rect", { x, width: Math.max(1.2, scale.x(end) - x), y: middle - height / 2, height, ...properties });
}
