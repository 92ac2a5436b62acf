// The card on the chosen event or isoform: what the result says, and the samples behind it.

import { colourOf, whyOutside } from "./choice.js";
import { byId, choosable, html } from "./dom.js";
import { wayName } from "./events.js";
import { drawHeatmap } from "./heatmap.js";
import { comparison, evidence, exonTable } from "./isoform-card.js";
import { isoformFacts } from "./isoforms.js";
import { saveButtons } from "./save.js";
import { capital, counted, fitted, fixed, lines, reads, span, spoken } from "./text.js";
import { note, verdict } from "./verdict.js";
import { drawViolins } from "./violins.js";

const MOST_COLUMNS = 2;
const MOST_GREY = 4; // isoforms whose reason the card gives; the others have it on hover

function alternativesTable(gene, choice, values, pick) {
  const groups = values.groups.length <= MOST_COLUMNS ? values.groups : [];
  const number = (tag, text, tip) => html(tag, { class: "number", tip }, text);
  const optional = (tag, text, tip) => html(tag, { class: "number optional", tip }, text);
  const row = (way, i) => {
    const names = way.isoforms.map((isoform) => gene.isoforms[isoform].name);
    return html(
      "tr",
      { class: i === choice.alternative && "chosen", ...choosable(`alternative ${way.name}`, () => pick(way)) },
      html(
        "td",
        { tip: way.name },
        html("span", { class: "swatch", style: { background: colourOf(i) } }),
        wayName(way.name).replace("junction ", ""),
      ),
      gene.isoforms.length > 0 && optional("td", names.length, lines(...names.slice(0, 20), names.length > 20 && "…")),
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
        gene.isoforms.length > 0 && optional("th", "Isoforms"),
        groups.map(({ name }) => number("th", fitted(name, 72, "600 12px"), `The median in ${name}`)),
      ),
    ),
    html("tbody", {}, choice.event.alternatives.map(row)),
  );
}

/** Those that have some of the event's exons come first, as they are the ones to puzzle a reader. */
function greyIsoforms(gene, { event, isoforms }) {
  const edges = event.alternatives.flatMap((way) => way.edges.map((i) => gene.edges[i]));
  const shared = (number) => edges.filter(({ holders }) => holders.includes(number)).length;
  const grey = [...gene.isoforms.keys()].filter((i) => !isoforms.has(i)).sort((a, b) => shared(b) - shared(a));
  if (!grey.length) return null;
  const reason = (i) => html("li", {}, `${gene.isoforms[i].name} ${whyOutside(gene, event, i)}.`);
  return html(
    "div",
    { id: "grey" },
    html("h4", {}, "Grey isoforms take none of these alternatives"),
    html("ul", {}, grey.slice(0, MOST_GREY).map(reason)),
    grey.length > MOST_GREY && note(`Hover over the other ${grey.length - MOST_GREY} for their reasons.`),
  );
}

function plots(gene, choice, values, width) {
  const measured = values.groups.filter((group) => group.values.length);
  if (choice.isoform?.assembled && gene.platform !== "short") return note("Choose short reads to see its share.");
  if (!measured.length) return note("No sample has enough reads for a value.");
  const ways = choice.event?.alternatives ?? [];
  const title = values.unit + (ways.length > 1 ? `: ${wayName(ways[choice.alternative].name)}` : "");
  const missing = values.groups.reduce((sum, group) => sum + group.size - group.values.length, 0);
  const comparable = measured.length > 1 && (measured.length > 2 || measured.some((group) => group.values.length > 1));
  const subject = choice.event ? `${spoken(choice.event.type)} at ${span(choice.event)}` : choice.isoform.name;
  const name = gene.name || gene.id;
  const figure = (kind, drawing, caption) => [
    drawing,
    note(caption),
    saveButtons(() => ({
      name: `${name}-${kind}`,
      title: `${name}, ${subject}. ${title}`,
      drawings: [drawing],
      caption,
    })),
  ];
  return [
    html("h4", {}, title),
    figure(
      "samples",
      drawViolins(values, colourOf(choice.alternative), width),
      `A point is a sample, and a bar the median.${missing ? ` Too few reads in ${counted(missing, "sample")}.` : ""}`,
    ),
    comparable &&
      html(
        "details",
        { open: measured.length > 2 && gene.by !== "sample" },
        html("summary", {}, "Explore the groups pair by pair"),
        figure(
          "groups",
          drawHeatmap(values, values.medians[choice.alternative], width),
          `Above the diagonal is the column’s median minus the row’s. Below it is p by ${values.test} test, with no ` +
            "covariates and no correction for multiple tests, so quote a result’s q instead." +
            (values.groups.length > 6 ? " Groups are in the violins’ order." : ""),
        ),
      ),
  ];
}

export function showDetail(gene, choice, values, actions) {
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
  const drawn = plots(gene, choice, values, width);
  const body = event
    ? [alternativesTable(gene, choice, values, actions.pickAlternative), drawn, greyIsoforms(gene, choice)]
    : [evidence(values.evidence), comparison(gene, isoform, values.versus, actions), drawn, exonTable(gene, isoform)];
  card.replaceChildren(html("div", {}, head, verdict(gene, choice, values, actions.openEvent), body));
}
