// Saving what is drawn as a file that needs no style sheet: SVG, or PNG.

import { html, svg } from "./dom.js";
import { textWidth } from "./text.js";

const MARGIN = 12;
const LINE = 15;
const PNG_SCALE = 3; // about 300 dots per inch
const LONGEST_CANVAS = 16000; // browsers draw nothing on a larger one
const PAINTS = ["fill", "stroke", "opacity"];
const FONTS = ["font-size", "font-weight"];

/** A copy whose attributes hold what the page's styles gave it. */
function standalone(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.textContent;
  const kept = [...node.attributes].filter(
    ({ name }) => !/^(class|style|tabindex|id|pointer-events|data-.*)$/.test(name),
  );
  const properties = Object.fromEntries(kept.map(({ name, value }) => [name, value]));
  const style = getComputedStyle(node);
  for (const name of node instanceof SVGTextContentElement ? [...PAINTS, ...FONTS] : PAINTS)
    properties[name] = style.getPropertyValue(name).replace("rgba(0, 0, 0, 0)", "none");
  return svg(node.tagName, properties, [...node.childNodes].map(standalone));
}

function brokenIntoLines(text, width) {
  const rows = [];
  for (const word of text.split(" ").filter(Boolean)) {
    if (rows.length && textWidth(`${rows.at(-1)} ${word}`) <= width) rows[rows.length - 1] += ` ${word}`;
    else rows.push(word);
  }
  return rows;
}

/** The drawings one under the other, between the title and the caption. */
function picture({ title, drawings, caption }) {
  const width = Math.max(...drawings.map((drawing) => drawing.width.baseVal.value));
  let y = MARGIN;
  const words = (text, look) => svg("text", { x: MARGIN, y: (y += LINE) - 4, "font-size": 11, ...look }, text);
  const placed = (drawing) => {
    const group = svg("g", { transform: `translate(${MARGIN} ${y})` }, standalone(drawing));
    y += drawing.height.baseVal.value;
    return group;
  };
  const content = [
    brokenIntoLines(title, 0.85 * width).map((line) => words(line, { "font-weight": 600 })),
    drawings.map(placed),
    brokenIntoLines(caption, width).map((line) => words(line, { fill: "#62666b" })),
  ];
  const size = { width: Math.ceil(width + 2 * MARGIN), height: Math.ceil(y + MARGIN) };
  const page = { ...size, viewBox: `0 0 ${size.width} ${size.height}` };
  const font = { "font-family": getComputedStyle(document.body).fontFamily };
  const root = svg("svg", { ...page, ...font }, svg("rect", { ...size, fill: "white" }), content);
  return { ...size, text: new XMLSerializer().serializeToString(root) };
}

async function asPng({ width, height, text }) {
  const image = html("img", { src: `data:image/svg+xml,${encodeURIComponent(text)}` });
  await image.decode();
  const scale = Math.min(PNG_SCALE, LONGEST_CANVAS / height);
  const canvas = html("canvas", { width: Math.round(scale * width), height: Math.round(scale * height) });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

/** `describe()` gives the file's name, and the title, drawings and caption as they are at the time of the click. */
export function saveButtons(describe) {
  const save = async (format) => {
    const view = describe();
    const drawn = picture(view);
    const blob = format === "png" ? await asPng(drawn) : new Blob([drawn.text], { type: "image/svg+xml" });
    const href = URL.createObjectURL(blob);
    html("a", { href, download: `${view.name}.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  };
  const button = (format) =>
    html("button", { "data-format": format, onclick: () => save(format) }, format.toUpperCase());
  return html("span", { class: "save muted" }, "Save as", ["svg", "png"].map(button));
}
