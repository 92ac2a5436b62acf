// The isoforms, under the graph and on its scale, with each one's share of the gene in every track.

import { whyOutside } from "./choice.js";
import { choosable, svg } from "./dom.js";
import { onGenome, stretch } from "./scale.js";
import { counted, fitted, fixed, lines, percent, spoken, textWidth, whole } from "./text.js";

const ROW = 20;
const CODING = 13;
const UNTRANSLATED = 7;
const SLANT = Math.SQRT1_2;
const NOTABLE_SHARE = 0.02;

/** The width of one column of shares. Names that do not fit it are slanted. */
export function usageColumn(tracks) {
  const widest = Math.max(0, ...tracks.map(({ name }) => textWidth(name))) + 8;
  return tracks.length * Math.max(widest, 48) <= 180 ? Math.max(widest, 48) : 38;
}

export function isoformFacts(isoform) {
  const coding = isoform.cds && codingParts(isoform).reduce((sum, [start, end]) => sum + end - start, 0);
  const length = isoform.exons.reduce((sum, [start, end]) => sum + end - start, 0);
  return [
    isoform.name !== isoform.id && isoform.id,
    counted(isoform.exons.length, "exon") +
      (isoform.assembled
        ? ", assembled from short reads"
        : `, ${whole(length)} nt, ${coding ? `ORF of ${whole(coding)} nt` : "no known ORF"}`),
    isoform.category &&
      spoken(isoform.category) + (isoform.reference_transcript ? ` of ${isoform.reference_transcript}` : ""),
    isoform.confidence && `confidence ${fixed(isoform.confidence)}`,
    isoform.flags && `flags: ${spoken(isoform.flags).replaceAll(",", ", ")}`,
  ].filter(Boolean);
}

function codingParts({ exons, cds }) {
  if (!cds) return [];
  return exons
    .map(([start, end]) => [Math.max(start, cds[0]), Math.min(end, cds[1])])
    .filter(([start, end]) => start < end);
}

function drawStructure(isoform, strand, scale, y, fill) {
  const { exons } = isoform;
  const exonLook = isoform.assembled ? { fill: "white", stroke: fill } : { fill };
  const direction = { "+": 1, "-": -1 }[strand];
  const arrow = ([start], i) => {
    const [from, to] = [Math.max(0, scale.x(exons[i][1])), Math.min(scale.width, scale.x(start))];
    const d = `M${(from + to) / 2 - 1.5 * direction},${y - 3} l${3 * direction},3 l${-3 * direction},3`;
    return direction && to - from > 18 && svg("path", { d, fill: "none", stroke: fill });
  };
  return [
    stretch(scale, [exons[0][0], exons.at(-1)[1]], y + 0.5, 1, { fill }),
    exons.slice(1).map(arrow),
    exons.map((exon) => stretch(scale, exon, y + 0.5, UNTRANSLATED, exonLook)),
    codingParts(isoform).map((part) => stretch(scale, part, y + 0.5, CODING, { fill })),
  ];
}

/** Short reads can show that a part of the gene is in none of its isoforms. */
function unlistedShare({ usage }) {
  return usage.every((share) => share === null) ? null : Math.max(0, 1 - usage.reduce((sum, share) => sum + share, 0));
}

function drawShare(track, share, x, y, width) {
  const tip = `${track.name}: ${share === null ? "not measured" : `${fixed(100 * share, 1)}% of the gene`}`;
  return svg(
    "g",
    { tip },
    svg("rect", {
      x: x + 1,
      y: y - 9,
      width: width - 2,
      height: 18,
      rx: 2,
      fill: "var(--sky)",
      "fill-opacity": 0.06 + 0.94 * (share ?? 0),
    }),
    svg("text", { x: x + width / 2, y: y + 4, "text-anchor": "middle" }, percent(share)),
  );
}

export function drawIsoforms({ gene, frame, choice, measured, pickIsoform }) {
  if (!gene.isoforms.length) return [];
  const { left, scale, width, column } = frame;
  const used = (number) =>
    gene.tracks.reduce((sum, track) => sum + (track.added ? 0 : track.size * track.usage[number]), 0);
  const order = [...gene.isoforms.keys()].sort((a, b) => used(b) - used(a));
  const slanted = measured.some(({ name }) => textWidth(name) + 8 > column);
  const names = measured.map(({ name }) => fitted(name, 100));
  const top = slanted ? Math.max(30, 16 + SLANT * Math.max(...names.map((name) => textWidth(name)))) : 30;
  const columnX = (i) => left + scale.width + 8 + i * column;
  const title = (track, i) => {
    const [x, y] = [columnX(i) + column / 2 + (slanted ? 4 : 0), top - 6];
    const look = slanted ? { "text-anchor": "end", transform: `rotate(45 ${x} ${y})` } : { "text-anchor": "middle" };
    return svg("text", { x, y, class: "muted", tip: track.name, ...look }, names[i]);
  };
  const row = (number, i) => {
    const isoform = gene.isoforms[number];
    const lit = choice.isoforms.get(number);
    const state = [lit ? "lit" : choice.event && "dim", isoform === choice.isoform && "chosen"]
      .filter(Boolean)
      .join(" ");
    const plain = isoform.id === choice.versus?.id ? "var(--vermilion)" : choice.event ? "var(--dim)" : "var(--plain)";
    const outside = choice.event && !lit && `It is grey because it ${whyOutside(gene, choice.event, number)}.`;
    const tip = lines(isoform.name, ...isoformFacts(isoform), outside);
    const marks = [isoform.call?.changing && (isoform.call.effect > 0 ? "▲" : "▼"), isoform.novel && "✱"]
      .filter(Boolean)
      .join("");
    const properties = {
      class: `isoform pick ${state}`,
      "data-id": isoform.id,
      transform: `translate(0 ${top + i * ROW})`,
    };
    return svg(
      "g",
      { ...properties, ...choosable(`isoform ${isoform.id}`, () => pickIsoform(isoform)), tip },
      svg("rect", { class: "row-back", width, height: ROW, rx: 3 }),
      svg(
        "text",
        { x: 2, y: 14 },
        fitted(isoform.name, left - 8 - textWidth(marks)),
        svg("tspan", { dx: 3, fill: "var(--vermilion)" }, marks),
      ),
      onGenome(
        frame,
        ROW,
        isoform === choice.isoform ? choice : {},
        drawStructure(isoform, gene.strand, scale, ROW / 2 - 1, lit ?? plain),
      ),
      measured.map((track, j) => drawShare(track, track.usage[number], columnX(j), ROW / 2, column)),
    );
  };
  const rest = top + ROW * order.length;
  const unlisted = measured.some((track) => unlistedShare(track) >= NOTABLE_SHARE) && [
    svg("text", { x: 2, y: rest + 14, class: "muted", id: "unlisted" }, "not in the catalog"),
    measured.map((track, j) => drawShare(track, unlistedShare(track), columnX(j), rest + ROW / 2, column)),
  ];
  const height = rest + (unlisted ? ROW : 0);
  return [
    svg(
      "svg",
      { width, height },
      onGenome(frame, height, choice),
      svg("text", { y: top - 8, class: "strong" }, counted(order.length, "isoform")),
      measured.map(title),
      order.map(row),
      unlisted,
    ),
  ];
}
