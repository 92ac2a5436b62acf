// The parts of an isoform's card: its own evidence, how it differs from another isoform, and its exons.

import { html } from "./dom.js";
import { counted, span, whole } from "./text.js";
import { note } from "./verdict.js";

const MOST_EXONS = 12; // a longer table starts folded

export function evidence([summary, ...rest]) {
  if (!summary) return null;
  return html(
    "div",
    { id: "evidence" },
    html("h4", {}, "Evidence"),
    html("p", {}, summary),
    rest.length > 0 && list(rest),
  );
}

const list = (items) =>
  html(
    "ul",
    {},
    items.map((item) => html("li", {}, item)),
  );

export function comparison(gene, isoform, versus, actions) {
  if (!versus) return null;
  const option = ({ id, name }) => html("option", { value: id, selected: id === versus.id }, name);
  const menu = html(
    "select",
    { "aria-label": "Compare with", "data-key": "versus", onchange: ({ target }) => actions.compare(target.value) },
    gene.isoforms.filter((other) => other !== isoform).map(option),
  );
  const place = (own) => html("button", { class: "link", onclick: () => actions.zoom(own.window) }, span(own));
  return html(
    "div",
    { id: "comparison" },
    html(
      "h4",
      {},
      "Compared with ",
      html("span", { class: "swatch", style: { background: "var(--vermilion)" } }),
      menu,
    ),
    versus.switches && note("The two change in opposite directions."),
    versus.differences.length
      ? list(versus.differences.map((text) => `${isoform.name} ${text}.`))
      : note("Only their ends differ."),
    versus.places.length > 0 && note("Zoom to ", versus.places.map(place)),
  );
}

export function exonTable(gene, { exons }) {
  const number = (tag, text) => html(tag, { class: "number" }, text);
  const row = ([start, end], i) =>
    html("tr", {}, html("td", {}, i + 1), number("td", span({ start, end })), number("td", whole(end - start)));
  return html(
    "details",
    { id: "exons", open: exons.length <= MOST_EXONS },
    html("summary", {}, `${counted(exons.length, "exon")}, from 5′ to 3′`),
    html(
      "table",
      {},
      html("thead", {}, html("tr", {}, html("th", {}, "Exon"), number("th", gene.contig), number("th", "nt"))),
      html("tbody", {}, (gene.strand === "-" ? [...exons].reverse() : exons).map(row)),
    ),
  );
}
