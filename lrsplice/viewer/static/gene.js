// The gene page. All of its state is in its address, so that a link shows others the same view.

import { byRank, choiceOf } from "./choice.js";
import { showDetail } from "./detail.js";
import { ask, byId, html, keepingFocus, setAddress, setChoices } from "./dom.js";
import { kindShown, showEvents } from "./events.js";
import { arrangeArcs, drawGroup, drawSupport, isEstimated, isMeasured, strongEdges } from "./graph.js";
import { drawIsoforms, usageColumn } from "./isoforms.js";
import { saveButtons } from "./save.js";
import { drawAxis, makeScale, stubsOf } from "./scale.js";
import { fitted, span, textWidth } from "./text.js";

const FIRST_TRACKS = 4;
const MOST_TRACKS = 8;
const DEFAULTS = { share: "1", reads: "0" };
const query = new URLSearchParams(location.search);
const OPENING = ["id", "result", "event", "isoform", "sample"]; // all that a link from the index holds
let gene, frame;
let versus = null; // the isoform that the chosen one is compared with, and where they differ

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
  versus = null;
  redraw({ event: null, isoform: null, versus: null, alternative: null, kind: byId("kind").value, ...changes });
  loadValues();
};
const pickEvent = ({ id, kind }) => choose({ kind, event: query.get("event") === id ? null : id });
const pickIsoform = ({ id }) => choose({ isoform: query.get("isoform") === id ? null : id });
const zoom = ([start, end]) => redraw({ region: `${start}-${end}` });
const cardActions = {
  zoom,
  pickAlternative: ({ name }) => (remember({ alternative: name }), loadValues()),
  compare: (id) => (remember({ versus: id }), loadValues()),
  openEvent: (result, event) => reload({ result, event, alternative: null, by: null, show: null, platform: null }),
};

/** Goes through the events that use an edge, those of the kind that is listed first. */
function pickEdge(number) {
  const using = gene.events
    .filter((event) => event.alternatives.some((way) => way.edges.includes(number)))
    .sort(byRank);
  const listed = using.filter((event) => event.kind === byId("kind").value);
  const events = listed.length ? listed : using;
  if (events.length) pickEvent(events[(events.findIndex(({ id }) => id === query.get("event")) + 1) % events.length]);
}

/** Single samples are drawn condition by condition, and as many of each as there is room for. */
function firstTracks(groups) {
  if (gene.by !== "sample") return groups.slice(0, FIRST_TRACKS);
  const conditions = [...new Set(groups.map(({ condition }) => condition))];
  const each = Math.max(1, Math.floor(MOST_TRACKS / conditions.length));
  const room = groups.length <= MOST_TRACKS ? MOST_TRACKS : each;
  return conditions.flatMap((name) => groups.filter(({ condition }) => condition === name).slice(0, room));
}

function shownTracks() {
  const groups = gene.tracks.filter((track) => !track.added);
  const chosen = query.has("show")
    ? groups.filter(({ name }) => query.getAll("show").includes(name))
    : firstTracks(groups);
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
      { "aria-pressed": String(on), "data-key": `track ${track.name}`, disabled, onclick, tip },
      fitted(track.name, 150) + (track.added ? " ×" : ""),
    );
  };
  byId("chips").replaceChildren(...gene.tracks.map(chip));
  byId("add-sample").disabled = tracks.length >= MOST_TRACKS;
}

function frameFor(measured) {
  const width = byId("figure").clientWidth;
  const names = gene.isoforms.map((isoform) => textWidth(isoform.name) + 26);
  const left = Math.min(190, Math.max(145, ...names));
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

const draw = () => keepingFocus(drawPage);

function drawPage() {
  const [choice, tracks] = [{ ...choiceOf(gene, query), versus }, shownTracks()];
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
  const supported = gene.edges.some(isMeasured);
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
  byId("zoom-out").disabled = (query.get("region") ?? "all") === "all";
  byId("caption").textContent = [
    counted.length &&
      (isEstimated(gene)
        ? "Numbers with ~ are estimates: the reads of the isoforms that have the junction, as a group’s median."
        : "Numbers are junction reads, as a group’s median."),
    counted.length &&
      choice.isoform &&
      "Blue numbers are the chosen isoform’s own reads; “all” counts other isoforms too.",
    versus && "Yellow marks where it differs from the orange one.",
    choice.event &&
      choice.isoforms.size < gene.isoforms.length &&
      "Grey isoforms take none of the event’s alternatives.",
    choice.event?.kind === "end" && "Dashed lines mark the sites.",
    gene.isoforms.some(({ assembled }) => assembled) && "Hollow isoforms were assembled from short reads.",
    gene.stubs.length && "White boxes are exons of unknown extent.",
    gene.isoforms.some(({ cds }) => cds) && "ORFs are tall.",
    measured.length && "Percentages are mean shares of the gene.",
    gene.isoforms.some(({ call }) => call?.changing) &&
      (gene.result.kind === "tail" ? "▲ has a longer tail, ▼ a shorter one." : "▲ rises, ▼ falls."),
    gene.isoforms.some(({ novel }) => novel) && `✱ is novel: ${gene.isoform_rule}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function showHeading() {
  document.title = `${gene.name || gene.id} · lrsplice`;
  byId("name").textContent = gene.name || gene.id;
  byId("place").textContent = [gene.name && gene.id, `${gene.contig}:${span(gene)}`].filter(Boolean).join(" · ");
  Object.assign(byId("switch"), { textContent: gene.switch, hidden: !gene.switch });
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

/** If the page is `opening` on a change, it goes to the part of the gene where that lies. */
async function loadValues(opening) {
  const choice = choiceOf(gene, query);
  if (!choice.any) return showDetail(gene, choice);
  const request = new URLSearchParams(query);
  request.set("alternative", choice.alternative);
  if (!choice.event) request.delete("event");
  const values = await ask("values", request);
  if (!values || !choiceOf(gene, query).any) return;
  versus = values.versus ?? null;
  if (opening && values.focus && (choice.event ?? choice.isoform).call?.changing) zoom(values.focus);
  else if (versus) draw();
  keepingFocus(() => showDetail(gene, choice, values, cardActions));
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
  const opening = first && [...query.keys()].every((name) => OPENING.includes(name));
  if (first) chooseDefaults();
  byId("gene").hidden = false;
  showHeading();
  draw();
  await loadValues(opening);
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
on("zoom-out", "click", () => redraw({ region: "all" }));
on("share", "click", copyLink);
on("zoom-event", "click", () => {
  const { start, end } = choiceOf(gene, query).event;
  zoom([start, end]);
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
byId("save-figure").append(
  saveButtons(() => ({
    name: gene.name || gene.id,
    title: `${byId("name").textContent} · ${byId("place").textContent}`,
    drawings: [...document.querySelectorAll("#figure > div > svg")],
    caption: byId("caption").textContent,
  })),
);

byId("least-share").value = setting("share");
byId("least-reads").value = setting("reads");
byId("shrink").checked = !query.has("linear");
byId("to-index").search = sessionStorage.getItem("index") ?? "";
load(true);
