// The gene page. All of its state is in its address, so that a link shows others the same view.

import { byRank, choiceOf } from "./choice.js";
import { showDetail } from "./detail.js";
import { ask, byId, html, setAddress, setChoices } from "./dom.js";
import { kindShown, showEvents } from "./events.js";
import { arrangeArcs, drawGroup, drawSupport, strongEdges } from "./graph.js";
import { drawIsoforms, usageColumn } from "./isoforms.js";
import { drawAxis, makeScale, stubsOf } from "./scale.js";
import { fitted, span, textWidth } from "./text.js";

const FIRST_TRACKS = 4;
const MOST_TRACKS = 8;
const DEFAULTS = { share: "1", reads: "0" };
const query = new URLSearchParams(location.search);
let gene, frame;

const setting = (name) => query.get(name) ?? DEFAULTS[name];

/** A list sets a name several times, and null removes it. */
function remember(changes) {
  for (const [name, value] of Object.entries(changes)) {
    query.delete(name);
    if (value !== null) [value].flat().forEach((one) => query.append(name, one));
  }
  setAddress(query);
  byId("link").hidden = true;
  byId("share").textContent = "Copy link";
}

const redraw = (changes) => (remember(changes), draw());
const reload = (changes) => (remember(changes), load());
const choose = (changes) => {
  redraw({ event: null, isoform: null, alternative: null, kind: byId("kind").value, ...changes });
  loadValues();
};
const pickEvent = ({ id, kind }) => choose({ kind, event: query.get("event") === id ? null : id });
const pickIsoform = ({ id }) => choose({ isoform: query.get("isoform") === id ? null : id });
const pickAlternative = ({ name }) => (remember({ alternative: name }), loadValues());

/** Goes through the events that use an edge, those of the kind that is listed first. */
function pickEdge(number) {
  const using = gene.events
    .filter((event) => event.alternatives.some((way) => way.edges.includes(number)))
    .sort(byRank);
  const listed = using.filter((event) => event.kind === byId("kind").value);
  const events = listed.length ? listed : using;
  if (events.length) pickEvent(events[(events.findIndex(({ id }) => id === query.get("event")) + 1) % events.length]);
}

function shownTracks() {
  const groups = gene.tracks.filter((track) => !track.added);
  const chosen = query.has("show")
    ? groups.filter(({ name }) => query.getAll("show").includes(name))
    : groups.slice(0, FIRST_TRACKS);
  return [...chosen, ...gene.tracks.filter((track) => track.added)].slice(0, MOST_TRACKS);
}

function showChips(tracks) {
  const groups = tracks.filter((track) => !track.added).map(({ name }) => name);
  const chip = (track) => {
    const on = tracks.includes(track);
    const without = (names) => names.filter((name) => name !== track.name);
    const onclick = track.added
      ? () => reload({ sample: without(query.getAll("sample")) })
      : () => redraw({ show: !on ? [...groups, track.name] : groups.length > 1 ? without(groups) : "" });
    const disabled = !on && !track.added && tracks.length >= MOST_TRACKS;
    const tip = disabled ? `At most ${MOST_TRACKS} graphs are shown at once` : `${on ? "Hide" : "Show"} ${track.name}`;
    return html(
      "button",
      { "aria-pressed": String(on), disabled, onclick, tip },
      fitted(track.name, 150) + (track.added ? " ×" : ""),
    );
  };
  byId("chips").replaceChildren(...gene.tracks.map(chip));
  byId("add-sample").disabled = tracks.length >= MOST_TRACKS;
}

function frameFor(measured) {
  const width = byId("figure").clientWidth;
  const names = gene.isoforms.map((isoform) => textWidth(isoform.name) + 26);
  const left = Math.min(190, Math.max(130, ...names));
  const column = usageColumn(measured);
  const region = query
    .get("region")
    ?.match(/^(\d+)-(\d+)$/)
    ?.slice(1)
    .map(Number);
  const room = Math.max(120, width - left - (measured.length ? 8 + measured.length * column : 0));
  return {
    width,
    left,
    column,
    scale: makeScale(gene, !query.has("linear"), region?.[0] < region?.[1] && region, room),
  };
}

function draw() {
  const [choice, tracks] = [choiceOf(gene, query), shownTracks()];
  const counted = tracks.filter((track) => track.reads.some((count) => count !== null));
  const measured = tracks.filter(() => gene.tracks.some((track) => track.usage.some((share) => share !== null)));
  frame = frameFor(measured);
  const { shown, hidden } = strongEdges(gene, counted, setting("share") / 100, Number(setting("reads")), choice);
  const view = {
    gene,
    frame,
    choice,
    tracks,
    measured,
    shown,
    arcs: arrangeArcs(gene, shown, frame.scale),
    pickEdge,
    pickIsoform,
  };
  const hasReads = gene.tracks.some((track) => track.reads.some((count) => count !== null)); // arrays have none
  const groups = hasReads ? tracks : [{ name: "Splice graph", size: 0, reads: [] }];
  const supported = gene.edges.some((edge) => (edge.long ?? edge.short ?? null) !== null);
  byId("graphs").replaceChildren(
    drawAxis(gene, frame),
    ...(supported ? drawSupport(view) : []),
    ...groups.map((track) => drawGroup(view, track)),
  );
  byId("isoforms").replaceChildren(...drawIsoforms(view));
  showChips(tracks);
  showEvents(gene, choice, kindShown(gene, choice, query.get("kind")), pickEvent);
  byId("chips").parentElement.hidden = !hasReads;
  byId("weak").hidden = !counted.length;
  byId("hidden-count").textContent = hidden ? `(${hidden} hidden)` : "";
  byId("zoom-event").disabled = !choice.event;
  byId("zoom-out").disabled = !query.has("region");
  byId("caption").textContent = [
    counted.length && "Numbers are reads, as a group’s median; hover where there is no room for one.",
    gene.stubs.length && "White boxes are exons of unknown extent.",
    gene.isoforms.some(({ cds }) => cds) && "ORFs are tall.",
    measured.length && "Percentages are mean shares of the gene.",
    gene.isoforms.some(({ call }) => call?.changing) && "▲ rises, ▼ falls.",
    gene.isoforms.some(({ novel }) => novel) && "✱ is novel.",
    "Drag across the graph to zoom.",
  ]
    .filter(Boolean)
    .join(" ");
}

function showHeading() {
  document.title = `${gene.name || gene.id} · lrsplice`;
  byId("name").textContent = gene.name || gene.id;
  byId("place").textContent = [gene.name && gene.id, `${gene.contig}:${span(gene)}`].filter(Boolean).join(" · ");
  const menus = {
    result: [gene.results.map((name) => [name, name]), gene.result?.name, 1],
    platform: [gene.platforms, gene.platform, 2],
    by: [gene.groupings, gene.by, 2],
  };
  for (const [id, [choices, chosen, fewest]] of Object.entries(menus)) {
    setChoices(byId(id), choices, chosen);
    byId(id).parentElement.hidden = choices.length < fewest;
  }
  byId("samples").replaceChildren(...gene.samples.map((value) => html("option", { value })));
}

async function loadValues() {
  const choice = choiceOf(gene, query);
  if (!choice.any) return showDetail(gene, choice);
  const request = new URLSearchParams(query);
  request.set("alternative", choice.alternative);
  if (!choice.event) request.delete("event");
  const values = await ask("values", request);
  if (values && choiceOf(gene, query).any) showDetail(gene, choice, values, pickAlternative);
}

/** A bare link opens on the gene's best change. Of many groups, those between which it lies are drawn. */
function chooseDefaults() {
  const [best] = [...gene.events, ...gene.isoforms].filter(({ call }) => call?.changing).sort(byRank);
  const bare = [...query.keys()].every((name) => name === "id" || name === "result");
  if (best && bare) remember({ [best.exons ? "isoform" : "event"]: best.id });
  const { event, isoform } = choiceOf(gene, query);
  const names = gene.tracks.map(({ name }) => name);
  const pairs = names.flatMap((first) => names.map((second) => [first, second]));
  const pair = pairs.find(([first, second]) => `${second} - ${first}` === (event ?? isoform)?.call?.contrast);
  if (pair && names.length > FIRST_TRACKS && !query.has("show")) remember({ show: pair });
}

async function load(first) {
  const answer = await ask("gene", query);
  if (!answer) return;
  gene = { ...answer, stubs: stubsOf(answer) };
  if (first) chooseDefaults();
  byId("gene").hidden = false;
  showHeading();
  draw();
  await loadValues();
}

function copyLink() {
  const link = new URL(location);
  const { token } = document.body.dataset;
  if (token) link.searchParams.set("token", token);
  Object.assign(byId("link"), { hidden: false, value: link }).select();
  // Browsers offer the clipboard only on localhost and over HTTPS. Elsewhere the link is left selected.
  navigator.clipboard?.writeText(link).then(
    () => (byId("share").textContent = "Copied"),
    () => {},
  );
}

function zoomByDragging(down) {
  const origin = byId("figure").getBoundingClientRect().left;
  const at = ({ clientX }) => Math.min(Math.max(clientX - origin - frame.left, 0), frame.scale.width);
  const ends = (event) => [at(down), at(event)].sort((a, b) => a - b);
  const brush = byId("brush");
  const move = (event) => {
    const [from, to] = ends(event);
    brush.hidden = to - from < 6;
    Object.assign(brush.style, { left: `${frame.left + from}px`, width: `${to - from}px` });
  };
  const finish = (event) => {
    removeEventListener("pointermove", move);
    const [start, end] = ends(event).map((x) => Math.max(0, frame.scale.position(x)));
    if (!brush.hidden) redraw({ region: `${start}-${Math.max(end, start + 10)}` });
    brush.hidden = true;
  };
  if (down.button !== 0 || down.pointerType === "touch") return;
  addEventListener("pointermove", move);
  addEventListener("pointerup", finish, { once: true });
}

const on = (id, type, act) => byId(id).addEventListener(type, ({ target }) => act(target));
on("result", "change", ({ value }) => reload({ result: value, by: null, show: null, platform: null }));
on("platform", "change", ({ value }) => reload({ platform: value, show: null, sample: null }));
on("by", "change", ({ value }) => reload({ by: value || null, show: null }));
on("kind", "change", ({ value }) => choose({ kind: value, isoform: query.get("isoform") }));
on("shrink", "change", ({ checked }) => redraw({ linear: checked ? null : 1 }));
on("least-share", "input", ({ value }) => redraw({ share: value || 0 }));
on("least-reads", "input", ({ value }) => redraw({ reads: value || 0 }));
on("zoom-out", "click", () => redraw({ region: null }));
on("share", "click", copyLink);
on("zoom-event", "click", () => {
  const { start, end } = choiceOf(gene, query).event;
  redraw({ region: `${start}-${end}` });
});
on("add-sample", "change", (field) => {
  if (!gene.samples.includes(field.value)) return;
  reload({ sample: [...query.getAll("sample"), field.value] });
  field.value = "";
});
byId("figure").addEventListener("pointerdown", zoomByDragging);
new ResizeObserver(() => {
  if (!frame || frame.width === byId("figure").clientWidth) return;
  requestAnimationFrame(() => (draw(), loadValues()));
}).observe(byId("figure"));
// A side column that is taller than the window scrolls with the page, and sticks once its end is in sight.
new ResizeObserver(([{ target }]) => {
  target.style.top = `min(12px, 100vh - ${target.offsetHeight + 12}px)`;
}).observe(document.querySelector("aside"));

byId("least-share").value = setting("share");
byId("least-reads").value = setting("reads");
byId("shrink").checked = !query.has("linear");
byId("to-index").search = sessionStorage.getItem("index") ?? "";
load(true);
