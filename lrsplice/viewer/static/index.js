// The index. Its state is its address, so that a search can be bookmarked.

import { ask, byId, html, keepingFocus, setAddress, setChoices } from "./dom.js";
import { chance, counted, fixed, interval, lines, reads, signed, spoken, whole } from "./text.js";

const TYPING_PAUSE = 200;
const STRANDS = { "+": " (+)", "-": " (−)" };
const form = byId("filters");
const query = new URLSearchParams(location.search);

function geneLink(row, index) {
  const target = new URLSearchParams({ id: row.page });
  if (index.result) target.set("result", index.table);
  if (index.rows_are !== "gene") target.set(index.rows_are === "isoform" ? "isoform" : "event", row.event_id);
  if (row.sample) target.set("sample", row.sample);
  return `gene?${target}`;
}

function geneCell(row, index) {
  const name = row.gene_name ?? row.gene_id ?? row.event_id;
  const tip = lines(name !== row.gene_id && row.gene_id, !row.page && "This lies in no gene of the study.");
  return [
    row.page ? html("a", { href: geneLink(row, index), tip }, name) : html("span", { tip }, name),
    row.novel && html("span", { class: "tag" }, "novel"),
  ];
}

function isoformName(id, index) {
  const name = Object.hasOwn(index.names, id) ? index.names[id] : id;
  return index.assembled.includes(id) ? `${name} (assembled)` : name;
}

function isoformsCell(ids, note, index) {
  if (!ids) return html("span", { class: "muted", tip: note }, note ? "none" : "–");
  const [first, ...rest] = ids.split(",").map((id) => isoformName(id, index));
  const tip = lines(first, ...rest.slice(0, 20), rest.length > 20 && "…");
  return html("span", { tip }, first, rest.length > 0 && html("span", { class: "muted" }, ` +${rest.length}`));
}

function evidenceCell(row, probabilities) {
  const text = probabilities ? fixed(row.probability_changing) : chance(row.q_value);
  return html("span", { tip: row.status !== "tested" && row.status }, text);
}

const effectName = (result) => (result?.fold ? "log₂ FC" : "ΔPSI");
const complexityName = (index) => (index.rows_are === "event" ? "Alternatives" : "Isoforms in gene");

/** `sort` is the order that a first click on the title gives. */
function columnsOf(index) {
  const { result, rows_are: rowsAre } = index;
  const place = (row) =>
    row.contig ? `${row.contig}:${whole(row.start)}–${whole(row.end)}${STRANDS[row.strand] ?? ""}` : "–";
  const effect = (row) => html("span", { class: row.changing && "called", tip: interval(row) }, signed(row.effect));
  const attributed = result && index.has_isoforms && rowsAre !== "isoform";
  return [
    {
      title: index.has_isoforms || result?.kind === "imported" ? "Gene" : "Bunch",
      sort: "gene",
      cell: (row) => geneCell(row, index),
    },
    result?.by_sample && { title: "Sample", cell: (row) => row.sample },
    rowsAre === "isoform" && { title: "Isoform", cell: (row) => isoformName(row.event_id, index) },
    hasTypes(index) && { title: "Type", sort: "type", cell: (row) => spoken(row.event_type) },
    { title: "Place", sort: "place", style: "place", cell: place },
    result && { title: effectName(result), sort: "-effect", style: "number", cell: effect },
    result && {
      title: result.probabilities ? "P(change)" : "q",
      sort: result.probabilities ? "-probability" : "q",
      style: "number",
      cell: (row) => evidenceCell(row, result.probabilities),
    },
    index.filters.includes("reads") && {
      title: "Reads",
      sort: "-reads",
      style: "number",
      cell: (row) => reads(row.reads),
    },
    rowsAre !== "intron" && {
      title: complexityName(index),
      sort: "-complexity",
      style: attributed ? "number optional" : "number",
      cell: (row) => whole(row.complexity),
    },
    attributed && { title: "Isoforms up", cell: (row) => isoformsCell(row.isoforms_up, row.note, index) },
    attributed && { title: "Isoforms down", cell: (row) => isoformsCell(row.isoforms_down, row.note, index) },
  ].filter(Boolean);
}

const hasTypes = (index) => index.filters.includes("type");

function titleCell({ title, sort, style }) {
  if (!sort) return html("th", { class: style }, title);
  const reverse = sort.startsWith("-") ? sort.slice(1) : `-${sort}`;
  const now = query.get("sort");
  const arrow = now !== sort && now !== reverse ? "" : now.startsWith("-") ? " ▾" : " ▴";
  const onclick = () => change({ sort: now === sort ? reverse : sort, page: "" });
  return html("th", { class: style }, html("button", { onclick, "data-key": sort }, title + arrow));
}

/** The export and the tabs carry the filters as they are typed, without waiting for the rows. */
function updateLinks() {
  byId("export").href = `export.tsv?${query}`;
  for (const tab of byId("tables").children) {
    const target = new URLSearchParams(query);
    target.set("table", tab.dataset.table);
    target.delete("page");
    target.delete("sort");
    tab.href = `?${target}`;
  }
}

function showControls(index) {
  const { result } = index;
  const tab = ([name, title]) =>
    html("a", { "data-table": name, "aria-current": name === index.table && "page" }, title);
  byId("tables").replaceChildren(...index.tables.map(tab));
  updateLinks();
  for (const label of form.querySelectorAll("[data-for]")) label.hidden = !index.filters.includes(label.dataset.for);
  const label = (type) =>
    /^[A-Z0-9]+$/.test(type) && spoken(type) !== type ? `${spoken(type)} (${type})` : spoken(type);
  setChoices(
    form.elements.type,
    [["", "any"], ...index.types.map((type) => [type, label(type)])],
    index.types.includes(query.get("type")) ? query.get("type") : "",
  );
  byId("effect-name").textContent = `|${effectName(result)}| ≥`;
  byId("complexity-name").textContent = complexityName(index);
}

function noveltyNote({ rows_are: rowsAre, basis, isoform_rule: rule }) {
  if (rowsAre === "isoform") return `An isoform is novel if ${rule}.`;
  if (rowsAre === "gene") return "A gene is novel if one of its isoforms or junctions is.";
  return `Novel splicing is not in ${basis}.`;
}

function showRows(index) {
  const { result } = index;
  const columns = columnsOf(index);
  const line = (row) =>
    html(
      "tr",
      {},
      columns.map(({ cell, style }) => html("td", { class: style }, cell(row))),
    );
  const nothing = html("tr", {}, html("td", { colspan: columns.length, class: "muted" }, "Nothing matches."));
  byId("rows").tHead.replaceChildren(html("tr", {}, columns.map(titleCell)));
  byId("rows").tBodies[0].replaceChildren(...(index.found ? index.rows.map(line) : [nothing]));
  const total = counted(index.total, index.rows_are);
  byId("found").textContent = index.found === index.total ? total : `${whole(index.found)} of ${total}`;
  byId("about").textContent = result
    ? [result.contrast, result.method && `by ${result.method}`].filter(Boolean).join(", ")
    : "";
  byId("legend").textContent = [
    result && "Orange effects are called as changing.",
    index.filters.includes("reads") &&
      `Reads are ${index.rows_are === "event" ? "" : "estimated "}per sample, on average.`,
    index.assembled.length && "Assembled isoforms rest on short reads alone.",
    index.filters.includes("novelty") && noveltyNote(index),
  ]
    .filter(Boolean)
    .join(" ");
  byId("page").textContent = `${whole(index.page)} of ${whole(index.pages)}`;
  Object.assign(byId("previous"), { disabled: index.page === 1, onclick: () => turn(index.page - 1) });
  Object.assign(byId("next"), { disabled: index.page === index.pages, onclick: () => turn(index.page + 1) });
}

async function load() {
  document.body.classList.add("busy");
  const index = await ask("index", query);
  if (index || !byId("problem").hidden) document.body.classList.remove("busy");
  if (!index) return;
  showControls(index);
  keepingFocus(() => showRows(index));
  byId("index").hidden = false;
  sessionStorage.setItem("index", query);
}

function remember(values) {
  for (const [name, value] of Object.entries(values)) value ? query.set(name, value) : query.delete(name);
  setAddress(query);
  updateLinks();
}

const change = (values) => (remember(values), load());

const turn = (page) => change({ page }).then(() => scrollTo(0, 0));

let timer;
function filter() {
  clearTimeout(timer);
  const value = (field) => (field.type === "checkbox" && !field.checked ? "" : field.value);
  const values = Object.fromEntries([...form.elements].map((field) => [field.name, value(field)]));
  remember({ ...values, page: "" });
  timer = setTimeout(load, TYPING_PAUSE);
}

for (const field of form.elements) {
  if (field.type === "checkbox") field.checked = query.has(field.name);
  else field.value = query.get(field.name) ?? "";
}
form.addEventListener("input", filter);
form.addEventListener("change", ({ target }) => target.tagName === "SELECT" && filter());
form.addEventListener("submit", (event) => event.preventDefault());
load();
