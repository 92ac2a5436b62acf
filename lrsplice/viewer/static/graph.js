// The splice graph: once for what supports each junction, and once per group with its reads.

import { svg } from "./dom.js";
import { merged, onGenome, stretch } from "./scale.js";
import { capital, counted, fitted, isGiven, lines, reads, span, textWidth, whole, wrapped } from "./text.js";

const EXON = 16;
const STEP = 16; // between arcs that lie over each other
const MOST_HEIGHT = 96; // of one side's arcs
const BOLD = "600 12px";
const SUPPORT = {
  "long and short reads": "var(--ink)",
  "long reads only": "var(--purple)",
  "short reads only": "var(--orange)",
  "long reads": "var(--ink)",
  "short reads": "var(--ink)",
  "no reads": "var(--dim)",
  "not measured": "var(--dim)",
  imported: "var(--sky)",
};

/** The long reads that show an edge or, where those are not known, the estimate from its isoforms. */
const longSupport = (edge) => (isGiven(edge.long) ? Math.max(edge.long, edge.realigned) : edge.estimated);

export const isMeasured = (edge) => isGiven(longSupport(edge) ?? edge.short);

/** Only short reads are counted on the junction itself. Other platforms count whole isoforms. */
export const isEstimated = (gene) => gene.platform !== "short";

function supportOf(edge, gene) {
  const both = gene.edges.some((own) => isGiven(longSupport(own))) && gene.edges.some((own) => isGiven(own.short));
  const [long, short] = [longSupport(edge) >= 0.5, edge.short > 0];
  if (edge.foreign) return "imported";
  if (long && short) return "long and short reads";
  if (long || short) return `${long ? "long" : "short"} reads${both ? " only" : ""}`;
  return isMeasured(edge) ? "no reads" : "not measured";
}

/** The numbers of the junctions and retained introns to draw: those that some track shows to be strong enough. */
export function strongEdges(gene, tracks, leastShare, leastReads, choice) {
  const spliced = [...gene.edges.keys()].filter((i) => gene.edges[i].kind !== "segment");
  const strongIn = (track) => {
    const totals = new Map();
    const sites = (i) => [gene.edges[i].start, -gene.edges[i].end];
    for (const i of spliced)
      for (const site of sites(i)) totals.set(site, (totals.get(site) ?? 0) + (track.reads[i] ?? 0));
    const share = (i) => track.reads[i] / Math.max(...sites(i).map((site) => totals.get(site))) || 0;
    return (i) => track.reads[i] === null || (track.reads[i] >= leastReads && share(i) >= leastShare);
  };
  const tests = tracks.map(strongIn);
  const shown = spliced.filter((i) => choice.edges.has(i) || !tests.length || tests.some((test) => test(i)));
  return { shown, hidden: spliced.length - shown.length };
}

/** Each arc goes above or below, over the shorter ones that it overlaps: wherever it can stay lower. */
export function arrangeArcs(gene, shown, scale) {
  const arcs = [];
  const junctions = shown
    .filter((i) => gene.edges[i].kind === "junction")
    .map((number) => ({ number, from: scale.x(gene.edges[number].start), to: scale.x(gene.edges[number].end) }))
    .filter(({ from, to }) => to > 0 && from < scale.width)
    .sort((a, b) => a.to - a.from - (b.to - b.from));
  for (const arc of junctions) {
    const under = arcs.filter((other) => other.from < arc.to && arc.from < other.to);
    const level = (side) =>
      1 + Math.max(0, ...under.filter((other) => other.side === side).map((other) => other.level));
    const side = level(-1) <= level(1) ? -1 : 1;
    arcs.push({ ...arc, side, level: level(side) });
  }
  return arcs;
}

function edgeTip(gene, edge, own) {
  return lines(
    `${edge.kind === "junction" ? "Junction" : "Retained intron"} ${span(edge)}`,
    isGiven(edge.long) && `Long reads aligned across it, in all samples: ${whole(edge.long)}`,
    edge.realigned > 0 && edge.realigned !== edge.long && `After realignment: ${whole(edge.realigned)}`,
    !isGiven(edge.long) && isGiven(edge.estimated) && `Long reads of its isoforms, estimated: ${reads(edge.estimated)}`,
    isGiven(edge.short) && `Short reads in all samples: ${reads(edge.short)}`,
    own,
    edge.verdict && `Validation: ${edge.verdict}`,
    edge.foreign ? "Not in this graph of the study" : gene.basis && `${edge.novel ? "Not in" : "In"} ${gene.basis}`,
    gene.isoforms.length > 0 && `In ${counted(edge.holders.length, "isoform")}`,
  );
}

/** The most important labels first, and none where it would cover another. */
function placeLabels(labels, width, plain) {
  const taken = [];
  return labels
    .sort((a, b) => b.rank - a.rank)
    .map(({ text, x, ys, colour }) => {
      const half = textWidth(text, colour ? BOLD : "11px") / 2 + 1.5;
      const middle = Math.min(Math.max(x, half), width - half);
      const y = ys.find(
        (y) => !taken.some((box) => Math.abs(box.middle - middle) < box.half + half && Math.abs(box.y - y) < 11),
      );
      if (y === undefined || x < 0 || x > width) return null;
      taken.push({ middle, half, y });
      const look = { class: colour ? "strong" : plain, style: { fill: colour } };
      return svg(
        "g",
        { "pointer-events": "none" },
        svg("rect", { x: middle - half, y: y - 5.5, width: 2 * half, height: 11, rx: 3, fill: "white" }),
        svg("text", { x: middle, y: y + 4, "text-anchor": "middle", ...look }, text),
      );
    });
}

/** `look(number)` gives an edge's colour, thickness, tip and perhaps label. */
function drawTrack(view, margin, least, step, look) {
  const { gene, frame, choice, shown, arcs, pickEdge } = view;
  const { scale } = frame;
  const levels = (side) => Math.max(0, ...arcs.filter((arc) => arc.side === side).map((arc) => arc.level));
  const rise = (side, level) => 2 + level * Math.min(step, (MOST_HEIGHT * step) / STEP / levels(side) || step);
  const [above, below] = [-1, 1].map((side) => EXON / 2 + rise(side, levels(side)) + step);
  const height = Math.max(least, above + below);
  const middle = above + (height - above - below) / 2;
  const labels = [];
  const edgeGroup = (number, x, ys, draw) => {
    const own = look(number);
    if (own.label) labels.push({ ...own.label, x, ys });
    const properties = { class: `edge pick${choice.edges.has(number) ? " lit" : ""}`, onclick: () => pickEdge(number) };
    return svg("g", { ...properties, tip: edgeTip(gene, gene.edges[number], own.tip) }, draw(own));
  };
  const arc = ({ number, from, to, side, level }) => {
    const base = middle + (side * EXON) / 2;
    const [top, control] = [1, 4 / 3].map((factor) => base + side * factor * rise(side, level));
    const inset = Math.min(12, (to - from) * 0.12);
    const d = `M${from},${base} C${from + inset},${control} ${to - inset},${control} ${to},${base}`;
    const inSight = from >= 0 && to <= scale.width;
    const x = inSight || choice.edges.has(number) ? (from + to) / 2 : -1;
    return edgeGroup(number, x, to - from < 40 ? [top + side * 7] : [top, top + side * 7], ({ colour, thickness }) => [
      svg("path", { d, fill: "none", stroke: "transparent", "stroke-width": 9 }),
      svg("path", {
        d,
        fill: "none",
        stroke: colour,
        "stroke-width": thickness,
        "stroke-dasharray": gene.edges[number].novel && "4 3",
      }),
    ]);
  };
  const retained = (number) => {
    const { start, end, novel } = gene.edges[number];
    const [from, to] = [scale.x(start), scale.x(end)];
    const x = to - from > 22 || choice.edges.has(number) ? (from + to) / 2 : -1;
    const ys = to - from > 22 ? [middle] : [middle + EXON, middle]; // or the number would hide the line
    return edgeGroup(number, x, ys, ({ colour, thickness }) => [
      stretch(scale, [start, end], middle, EXON, { fill: "transparent" }),
      svg("path", {
        d: `M${from},${middle} H${to}`,
        stroke: colour,
        "stroke-width": thickness + 0.7,
        "stroke-dasharray": novel && "3 2",
      }),
    ]);
  };
  const litLast = (a, b) => choice.edges.has(a.number) - choice.edges.has(b.number);
  const exonLook = { fill: "var(--exon)", stroke: "var(--plain)", "stroke-width": 0.7 };
  const content = [
    merged(gene.stubs).map((stub) =>
      stretch(scale, stub, middle, EXON, { ...exonLook, fill: "white", tip: "An exon of unknown extent" }),
    ),
    gene.exons.map(([start, end]) =>
      stretch(scale, [start, end], middle, EXON, { ...exonLook, tip: `Exon ${span({ start, end })}` }),
    ),
    litExons(view).map(([piece, fill]) =>
      stretch(scale, piece, middle, EXON, { fill, "fill-opacity": 0.6, "pointer-events": "none" }),
    ),
    shown.filter((i) => gene.edges[i].kind === "intron").map(retained),
    [...arcs].sort(litLast).map(arc),
  ];
  return svg(
    "svg",
    { width: frame.width, height, class: "track" },
    onGenome(frame, height, choice, content, placeLabels(labels, scale.width, choice.any && "muted")),
    svg("line", { class: "rule", x2: frame.width, y1: height - 0.5, y2: height - 0.5 }),
    margin(middle),
  );
}

function litExons({ gene, choice }) {
  if (choice.isoform) return choice.isoform.exons.map((exon) => [exon, choice.isoforms.get(choice.number)]);
  const inExon = ({ start }) => gene.exons.some(([from, to]) => from <= start && start < to);
  return [...choice.edges]
    .filter(([i]) => gene.edges[i].kind === "segment" && inExon(gene.edges[i]))
    .map(([i, colour]) => [[gene.edges[i].start, gene.edges[i].end], colour]);
}

export function drawSupport(view) {
  const { gene, shown, frame } = view;
  const present = new Set(shown.map((i) => supportOf(gene.edges[i], gene)));
  const keys = Object.keys(SUPPORT)
    .filter((name) => present.has(name))
    .map((name) => [name, SUPPORT[name]]);
  if (shown.some((i) => gene.edges[i].novel))
    keys.push([`not in ${gene.basis.replace(/^the /, "")}`, "var(--plain)", "4 3"]);
  else if (gene.basis) keys.push([`all in ${gene.basis.replace(/^the /, "")}`]);
  let x = frame.left;
  const key = ([name, stroke, dashes]) => {
    const start = x;
    x += textWidth(name) + (stroke ? 38 : 16);
    return [
      stroke &&
        svg("line", {
          x1: start,
          x2: start + 18,
          y1: 11,
          y2: 11,
          stroke,
          "stroke-width": 2,
          "stroke-dasharray": dashes,
        }),
      svg("text", { x: start + (stroke ? 23 : 0), y: 15, class: "muted" }, name),
    ];
  };
  const look = (number) => {
    const support = supportOf(gene.edges[number], gene);
    return { colour: SUPPORT[support], thickness: 1.3, tip: capital(support) };
  };
  const title = (middle) => svg("text", { y: middle + 4, class: "strong" }, "Support");
  return [
    svg("svg", { width: frame.width, height: 20, id: "support-key" }, keys.map(key)),
    drawTrack(view, title, 44, 7, look),
  ];
}

export function drawGroup(view, track) {
  const { gene, choice, frame, shown, tracks } = view;
  const most = Math.max(1, ...tracks.map((own) => Math.max(...shown.map((i) => own.reads[i] ?? 0))));
  const about = isEstimated(gene) ? "~" : "";
  const ownReads = track.isoform_reads?.[choice.number];
  const look = (number) => {
    const count = track.reads[number] ?? null;
    const lit = choice.edges.get(number);
    // The reads of a junction that the chosen isoform shares with others must not pass for its own.
    const shared = lit && choice.isoform && gene.edges[number].holders.length > 1;
    const text = count >= 0.5 ? about + whole(count) : lit && count !== null ? "0" : "";
    const plain = count === 0 ? "var(--faint)" : choice.any ? "var(--dim)" : "var(--plain)";
    const weight = shared ? Math.min(ownReads ?? 0, count ?? 0) : (count ?? 0);
    const meaning = about ? "reads estimated from its isoforms" : "reads";
    return {
      colour: lit ?? plain,
      thickness: (lit ? 1.1 : 0.8) + 2.6 * Math.sqrt(weight / most),
      tip: count !== null && `${track.name}: ${reads(count)} ${meaning}${track.size > 1 ? ", the median" : ""}`,
      label:
        text &&
        (shared ? { text: `all: ${text}`, rank: 0 } : { text, colour: lit, rank: count + (lit ? 2 * most : 0) }),
    };
  };
  const name = wrapped(track.name, frame.left - 10, BOLD);
  const detail = track.size > 1 ? counted(track.size, "sample") : fitted(track.condition ?? "", frame.left - 10);
  const own = isGiven(ownReads) && `this isoform: ~${reads(ownReads)}`;
  const rows = [...name, detail, own].filter(Boolean);
  const title = (middle) =>
    rows.map((text, i) =>
      svg(
        "text",
        {
          y: middle + 4 + 14 * (i - (rows.length - 1) / 2),
          class: i < name.length ? "strong" : text === own ? "own-reads" : "muted",
          tip: track.name,
        },
        text,
      ),
    );
  return drawTrack(view, title, 56, STEP, look);
}
