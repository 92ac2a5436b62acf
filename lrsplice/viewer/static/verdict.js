// What the results say of the chosen event or isoform.

import { html } from "./dom.js";
import { wayName } from "./events.js";
import { capital, chance, fixed, interval, isGiven, signed, spoken, whole } from "./text.js";

export const note = (...words) => html("p", { class: "muted" }, words);

const headline = (state, called, rest) =>
  html("p", { class: "verdict" }, html("strong", { class: called && "called" }, state), rest);

function numbers(call, effectName) {
  const limits = interval(call);
  return [
    isGiven(call.effect) && `${effectName} ${signed(call.effect)}${limits && ` (${limits})`}`,
    isGiven(call.q_value) && `q\u00a0=\u00a0${chance(call.q_value)}`,
    isGiven(call.probability_changing) && `P(change) = ${fixed(call.probability_changing)}`,
  ]
    .filter(Boolean)
    .join(", ");
}

function untested(gene, choice, values, openEvent) {
  const { result } = gene;
  const reason = !result
    ? "The viewer was given no result."
    : result.by_sample
      ? `${result.name} lists no outlier here.`
      : `${result.name} has no row for this ${choice.event ? "event" : "isoform"}.`;
  const related = ({ result: name, id, type, call }) =>
    html(
      "p",
      { class: "related" },
      html("button", { class: "link", onclick: () => openEvent(name, id) }, name),
      id === choice.event.id ? " tests it: " : ` tests these junctions (${spoken(type)}): `,
      numbers(call, "ΔPSI"),
      call.alternative && ` for ${wayName(call.alternative)}`,
      call.sample && ` in ${call.sample}`,
      ".",
    );
  return [
    headline(result?.by_sample ? "Not called" : "Not tested", false, `. ${reason}`),
    values.related?.map(related),
  ];
}

export function verdict(gene, choice, values, openEvent) {
  const { result } = gene;
  const { call } = choice.event ?? choice.isoform;
  if (!call) return (result || choice.event) && untested(gene, choice, values, openEvent);
  const chosen = choice.event?.alternatives[choice.alternative]?.name;
  const own = values.effects?.[chosen];
  const leads = !call.alternative || call.alternative === chosen;
  // Without a row for the chosen alternative, the leading one's effect is left out, as its sign may be the opposite.
  const shown = leads ? call : { q_value: call.q_value, ...own };
  const effectName = result.kind === "tail" ? "log₂ change in tail length" : result.fold ? "log₂ fold change" : "ΔPSI";
  const state = call.changing ? "Changing" : call.judged ? "Not called" : `Not tested (${call.status})`;
  const facts = numbers(shown, effectName);
  const contrast = call.contrast?.replace(" - ", " − ") ?? result.contrast;
  return [
    headline(state, call.changing, facts && `: ${facts}`),
    note([result.name, call.sample, contrast, call.alternative && wayName(chosen)].filter(Boolean).join(" · ")),
    !leads &&
      note(
        `The call is for the whole event. Its largest change is ${signed(call.effect)}, for ${wayName(call.alternative)}.`,
      ),
    leads &&
      isGiven(call.expected_psi) &&
      note(
        `PSI is ${fixed(call.psi)} (${whole(call.reads)} of ${whole(call.total_reads)} reads), `,
        `where the other samples predict ${fixed(call.expected_psi)}.`,
      ),
    call.depends_on_correction && note("This call depends on the correction for library bias."),
    call.note && note(`${capital(call.note)}.`),
  ];
}
