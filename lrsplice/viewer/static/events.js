// The list of a gene's events. With an isoform chosen, it shows which way that one takes through each.

import { byRank } from "./choice.js";
import { byId, choosable, html, setChoices } from "./dom.js";
import { chance, fixed, lines, signed, span, spoken, whole } from "./text.js";

const KINDS = {
  imported: "Imported events",
  intron: "Introns",
  classic: "Classic events",
  lsv: "LSVs",
  bunch: "Bunches",
  path: "Path events",
  end: "TSS and poly(A) sites",
};

const PREFIXES = { J: "junction", IR: "retained", TSS: "TSS", PAS: "poly(A) site" };

export const wayName = (name) => spoken(name).replace(/^(J|IR|TSS|PAS):/, (_, prefix) => `${PREFIXES[prefix]} `);

export function kindShown(gene, choice, wanted) {
  const present = Object.keys(KINDS).filter((kind) => gene.events.some((event) => event.kind === kind));
  return [choice.event?.kind, wanted, gene.result?.kind, present[0]].find((kind) => present.includes(kind));
}

const wayOf = (event, choice) => event.alternatives.find(({ isoforms }) => isoforms.includes(choice.number));

function eventRow(event, gene, choice, tested, pick) {
  const { call } = event;
  const way = wayOf(event, choice);
  const state = event === choice.event ? "chosen" : way ? "lit" : choice.isoform && "dim";
  const tip = lines(
    `${spoken(event.type)}, ${span(event)}`,
    event.id,
    way && `${choice.isoform.name}: ${wayName(way.name)}`,
  );
  const number = (text, called) => html("td", { class: called ? "number called" : "number" }, text);
  return html(
    "tr",
    { class: state, "data-id": event.id, tip, ...choosable(`event ${event.id}`, () => pick(event)) },
    html("td", {}, spoken(event.type)),
    number(whole(event.start + 1)),
    !tested && !choice.isoform && number(whole(event.end - event.start)),
    choice.isoform && event.kind === "classic" && html("td", {}, way ? wayName(way.name) : ""),
    tested && [
      number(signed(call?.effect), call?.changing),
      number(gene.result.probabilities ? fixed(call?.probability_changing) : chance(call?.q_value)),
    ],
  );
}

export function showEvents(gene, choice, kind, pick) {
  const ofKind = (name) => gene.events.filter((event) => event.kind === name);
  const kinds = Object.entries(KINDS).filter(([name]) => ofKind(name).length);
  setChoices(
    byId("kind"),
    kinds.map(([name, title]) => [name, `${title} (${ofKind(name).length})`]),
    kind,
  );
  byId("kind").hidden = !kinds.length;
  const list = byId("events");
  if (!kinds.length)
    return list.replaceChildren(html("p", { class: "note" }, "This gene has no alternative splicing."));

  const events = ofKind(kind).sort(byRank);
  const tested = events.some((event) => event.call);
  const number = (title) => html("th", { class: "number" }, title);
  const scrolled = list.scrollTop;
  list.replaceChildren(
    html(
      "table",
      {},
      html(
        "thead",
        {},
        html(
          "tr",
          {},
          html("th", {}, "Type"),
          number("Start"),
          !tested && !choice.isoform && number("Span (nt)"),
          choice.isoform && kind === "classic" && html("th", {}, "Isoform"),
          tested && [number(gene.result.fold ? "log₂FC" : "ΔPSI"), number(gene.result.probabilities ? "P" : "q")],
        ),
      ),
      html(
        "tbody",
        {},
        events.map((event) => eventRow(event, gene, choice, tested, pick)),
      ),
    ),
  );
  list.scrollTop = scrolled;
  // A row that is even partly in sight stays where it is, since it may be under the pointer.
  const chosen = list.querySelector(".chosen");
  const covered = scrolled + list.querySelector("thead").offsetHeight;
  if (chosen && (chosen.offsetTop + chosen.offsetHeight <= covered || chosen.offsetTop >= scrolled + list.clientHeight))
    list.scrollTop = chosen.offsetTop - 60;
}
