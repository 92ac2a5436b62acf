// The card on the chosen event or isoform: what the result says, and the samples behind it.

import { colourOf } from "./choice.js";
import { byId, choosable, html } from "./dom.js";
import { wayName } from "./events.js";
import { drawHeatmap } from "./heatmap.js";
import { isoformFacts } from "./isoforms.js";
import { capital, chance, counted, fitted, fixed, lines, reads, signed, span, spoken } from "./text.js";
import { drawViolins } from "./violins.js";

const MOST_COLUMNS = 2;
const note = (...words) => html("p", { class: "muted" }, words);

function verdict(call, result) {
  if (!call) return null;
  const facts = [
    call.effect !== null && `${result.fold ? "log₂ fold change" : "ΔPSI"} ${signed(call.effect)}`,
    (call.q_value ?? null) !== null && `q = ${chance(call.q_value)}`,
    (call.probability_changing ?? null) !== null && `P(change) = ${fixed(call.probability_changing)}`,
  ].filter(Boolean);
  const contrast = call.contrast?.replace(" - ", " − ") ?? result.contrast;
  const state = call.changing ? "Changing" : call.judged ? "Not called" : `Not tested (${call.status})`;
  return [
    html(
      "p",
      { class: "verdict" },
      html("strong", { class: call.changing && "called" }, state),
      facts.length > 0 && `: ${facts.join(", ")}`,
    ),
    note([result.name, call.sample, contrast, call.alternative && wayName(call.alternative)].filter(Boolean).join(" · ")),
  ];
}

function alternativesTable(gene, choice, values, pick) {
  const groups = values.groups.length <= MOST_COLUMNS ? values.groups : [];
  const number = (tag, text, tip) => html(tag, { class: "number", tip }, text);
  const row = (way, i) => {
    const names = way.isoforms.map((isoform) => gene.isoforms[isoform].name);
    return html(
      "tr",
      { class: i === choice.alternative && "chosen", ...choosable(() => pick(way)) },
      html(
        "td",
        { tip: way.name },
        html("span", { class: "swatch", style: { background: colourOf(i) } }),
        wayName(way.name).replace("junction ", ""),
      ),
      gene.isoforms.length > 0 && number("td", names.length, lines(...names.slice(0, 20), names.length > 20 && "…")),
      groups.map((_, j) => number("td", (values.ratio ? fixed : reads)(values.medians[i][j]))),
    );
  };
  return html(
    "table",
    { id: "alternatives" },
    groups.length > 0 && html("caption", { class: "muted" }, `${values.unit}, as each group’s median.`),
    html(
      "thead",
      {},
      html(
        "tr",
        {},
        html("th", {}, "Alternative"),
        gene.isoforms.length > 0 && number("th", "Isoforms"),
        groups.map(({ name }) => number("th", fitted(name, 62, "600 12px"), `The median in ${name}`)),
      ),
    ),
    html("tbody", {}, choice.event.alternatives.map(row)),
  );
}

function plots(choice, values, width) {
  const measured = values.groups.filter((group) => group.values.length);
  if (!measured.length) return note("No sample has enough reads for a value.");
  const ways = choice.event?.alternatives ?? [];
  const title = values.unit + (ways.length > 1 ? `: ${wayName(ways[choice.alternative].name)}` : "");
  const missing = values.groups.reduce((sum, group) => sum + group.size - group.values.length, 0);
  const comparable = measured.length > 1 && (measured.length > 2 || measured.some((group) => group.values.length > 1));
  return [
    html("h4", {}, title),
    drawViolins(values, colourOf(choice.alternative), width),
    note(
      "A point is a sample, and a bar the median.",
      missing > 0 && ` Too few reads in ${counted(missing, "sample")}.`,
    ),
    comparable && [
      html("h4", {}, "Group by group"),
      drawHeatmap(values, values.medians[choice.alternative], width),
      note(
        `Above the diagonal, the column’s median minus the row’s. Below it, p by ${values.test} test, with no covariates and no correction.`,
        values.groups.length > 6 && " Groups are in the violins’ order; hover for the numbers.",
      ),
    ],
  ];
}

export function showDetail(gene, choice, values, pick) {
  const card = byId("detail");
  const { event, isoform } = choice;
  if (!choice.any) {
    return card.replaceChildren(
      note(
        "Choose an event, or click a junction, to light up the isoforms that carry it. Choose an isoform to see its events.",
      ),
    );
  }
  const head = event
    ? [html("h3", {}, capital(spoken(event.type))), note(`${gene.contig}:${span(event)}`)]
    : [html("h3", {}, isoform.name), note(isoformFacts(isoform).join("; "))];
  const width = card.clientWidth - 32;
  const body = values && [event && alternativesTable(gene, choice, values, pick), plots(choice, values, width)];
  card.replaceChildren(html("div", {}, head, verdict((event ?? isoform).call, gene.result), body));
}
