// Building elements and asking the server. Data only ever becomes text nodes and attributes, never markup.

export const byId = (id) => document.getElementById(id);

function fill(node, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined || value === null || value === false) continue;
    if (name === "tip") node.dataset.tip = value;
    else if (name === "style") Object.assign(node.style, value);
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const html = (tag, properties = {}, ...children) => fill(document.createElement(tag), properties, children);

export const svg = (tag, properties = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);

/** The properties of something that a click, Enter or the space bar chooses. `key` finds it again once redrawn. */
export const choosable = (key, choose) => ({
  tabindex: 0,
  "data-key": key,
  onclick: choose,
  onkeydown: (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    choose();
  },
});

/** Redraws, and gives the keyboard's focus to what replaces the element that had it. */
export function keepingFocus(redraw) {
  const key = document.activeElement?.dataset?.key;
  redraw();
  if (key) document.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

/** `choices` are pairs of value and label. */
export function setChoices(select, choices, chosen) {
  select.replaceChildren(...choices.map(([value, label]) => html("option", { value }, label)));
  select.value = chosen;
}

const pending = new Map();

/** The server's answer; or null if it failed, which the page then says, or a later request overtook it. */
export async function ask(route, query) {
  const turn = Symbol();
  pending.set(route, turn);
  let answer = null;
  let problem = "";
  try {
    const response = await fetch(`api/${route}?${query}`);
    if (response.ok) answer = await response.json();
    else problem = await response.text();
  } catch {
    problem = "The viewer does not answer. Start lrsplice view again, and reload this page.";
  }
  if (pending.get(route) !== turn) return null;
  byId("problem").textContent = problem;
  byId("problem").hidden = !problem;
  return answer;
}

export function setAddress(query) {
  history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
}

document.addEventListener("pointermove", ({ target, clientX, clientY }) => {
  const tip = byId("tip");
  const text = target.closest?.("[data-tip]")?.dataset.tip;
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  const beside = (at, size, room) => `${at + size + 24 > room ? Math.max(0, at - size - 10) : at + 14}px`;
  Object.assign(tip.style, { left: 0, top: 0 });
  const { offsetWidth, offsetHeight } = tip;
  Object.assign(tip.style, {
    left: beside(clientX, offsetWidth, innerWidth),
    top: beside(clientY, offsetHeight, innerHeight),
  });
});
document.addEventListener("scroll", () => (byId("tip").hidden = true), true);
