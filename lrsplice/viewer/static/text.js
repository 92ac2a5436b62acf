// Numbers and names as people read them.

const MISSING = "–";
const TYPES = JSON.parse(document.body.dataset.types);

export const isGiven = (value) => value !== null && value !== undefined;

const given =
  (format) =>
  (value, ...rest) =>
    isGiven(value) ? format(value, ...rest) : MISSING;

export const whole = given((value) => Math.round(value).toLocaleString("en-US"));
export const reads = given((value) => (value < 10 ? String(Math.round(value * 10) / 10) : whole(value)));
export const fixed = given((value, digits = 2) => value.toFixed(digits));
export const percent = given((value) => (value > 0 && value < 0.005 ? "<1%" : `${Math.round(100 * value)}%`));
export const chance = given((p) => (p === 0 ? "0" : p < 0.001 ? p.toExponential(1) : p.toPrecision(2)));

export const signed = given((value, digits = 2) => {
  const size = Math.abs(value).toFixed(digits);
  return Number(size) === 0 ? size : (value < 0 ? "−" : "+") + size;
});

/** The confidence interval of a ΔPSI, if the result has one. */
export const interval = ({ delta_psi_low: low, delta_psi_high: high }) =>
  isGiven(low) && isGiven(high) ? `95% CI ${signed(low)} to ${signed(high)}` : "";

export const spoken = given((name) => (Object.hasOwn(TYPES, name) ? TYPES[name] : name.replaceAll("_", " ")));
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const lines = (...parts) => parts.filter(Boolean).join("\n");

/** A 0-based, half-open stretch as users read it. */
export const span = ({ start, end }) => `${whole(start + 1)}–${whole(end)}`;

const ruler = document.createElement("canvas").getContext("2d");
const family = getComputedStyle(document.body).fontFamily;

export function textWidth(text, font = "11px") {
  ruler.font = `${font} ${family}`;
  return ruler.measureText(text).width;
}

/** On one line or, if that is too narrow and it has spaces, on two. */
export function wrapped(text, width, font) {
  const words = text.split(" ");
  let count = words.length;
  while (count > 1 && textWidth(words.slice(0, count).join(" "), font) > width) count--;
  return [words.slice(0, count), words.slice(count)]
    .filter((line) => line.length)
    .map((line) => fitted(line.join(" "), width, font));
}

/** Cut in the middle, since names tend to differ at their ends. */
export function fitted(text, width, font) {
  if (textWidth(text, font) <= width) return text;
  const cut = (keep) => `${text.slice(0, Math.ceil(keep / 2))}…${text.slice(text.length - Math.floor(keep / 2))}`;
  let keep = Math.min(text.length - 1, 80);
  while (keep > 1 && textWidth(cut(keep), font) > width) keep--;
  return cut(keep);
}
