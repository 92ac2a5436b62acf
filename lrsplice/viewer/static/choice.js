// What is chosen, an event or an isoform, and what that lights up.

import { span } from "./text.js";

const COLOURS = ["blue", "vermilion", "green", "orange", "purple", "sky"];

// Further alternatives share one colour, so that none passes for one of the first.
export const colourOf = (alternative) => `var(--${COLOURS[alternative] ?? "ink"})`;

/** `edges` and `isoforms` map what is lit to its colour. */
export function choiceOf(gene, query) {
  const event = gene.events.find(({ id }) => id === query.get("event"));
  const number = event ? -1 : gene.isoforms.findIndex(({ id }) => id === query.get("isoform"));
  const choice = { event, isoform: gene.isoforms[number], number, edges: new Map(), isoforms: new Map() };
  choice.any = Boolean(event || choice.isoform);
  if (event) {
    event.alternatives.forEach((way, i) => {
      way.edges.forEach((edge) => choice.edges.set(edge, colourOf(i)));
      way.isoforms.forEach((isoform) => choice.isoforms.set(isoform, colourOf(i)));
    });
    const named = (name) => event.alternatives.findIndex((way) => way.name === name);
    choice.alternative = [named(query.get("alternative")), named(event.call?.alternative), 0].find((i) => i >= 0);
  } else if (choice.isoform) {
    choice.isoforms.set(number, colourOf(0));
    gene.edges.forEach(({ holders }, edge) => holders.includes(number) && choice.edges.set(edge, colourOf(0)));
    choice.alternative = 0;
  }
  return choice;
}

/** Why an isoform takes none of an event's alternatives. */
export function whyOutside(gene, event, number) {
  const { exons, assembled } = gene.isoforms[number];
  if (event.kind === "end") return assembled ? "has unknown ends" : "uses none of these sites";
  if (exons.at(-1)[1] <= event.start || exons[0][0] >= event.end) return "does not reach the event";
  const has = (edge) => edge.holders.includes(number);
  const paths = event.alternatives.map((way) => way.edges.map((i) => gene.edges[i]));
  const [closest] = paths.sort((a, b) => b.filter(has).length - a.filter(has).length);
  const missing = closest.find((edge) => edge.kind === "junction" && !has(edge));
  const crosses = (edge) => edge.start < (missing ?? event).end && (missing ?? event).start < edge.end;
  const own = gene.edges.filter((edge) => edge.kind === "junction" && has(edge) && crosses(edge));
  if (missing && own.length) return `splices ${own.slice(0, 2).map(span).join(" and ")} instead of ${span(missing)}`;
  if (exons[0][0] > event.start || exons.at(-1)[1] < event.end) return "starts or ends inside the event";
  return missing ? `lacks the junction ${span(missing)}` : "is spliced in another way here";
}

/** Those that a result tested come first, in its order; the rest keep theirs. */
export const byRank = (a, b) => (a.call?.rank ?? Number.MAX_VALUE) - (b.call?.rank ?? Number.MAX_VALUE);
