// Builds elements, and brings those on screen up to date. A string only ever becomes a text node.

const SVG = "http://www.w3.org/2000/svg";
// Controls and direction overrides could make an action read as something that it is not.
const UNSEEN = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f\u202a-\u202e\u2066-\u2069]/g;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;
const RADIO_ID = /![0-9a-f]{8}/g;
const HANDLERS = ["onclick", "onsubmit", "oninput", "onchange", "onkeydown"];
// These are the user's doing, so a refresh leaves them alone.
const USERS_OWN = ["open", "aria-busy"];

/** h("a.row", {href}, child, ...). The attributes are optional, and falsy children are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag || "div"), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS(SVG, tag), classes, rest);
}

function fill(element, classes, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    // A handler that happened to return false would cancel the event.
    if (HANDLERS.includes(name)) element[name] = (event) => void value(event);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  for (const name of classes) element.classList.add(name);
  for (const child of rest.flat(Infinity).filter(Boolean)) {
    const isKept = child instanceof Node || element.localName === "textarea";
    element.append(isKept ? child : withIdsWhole(String(child).replace(UNSEEN, spelledOut)));
  }
  return element;
}

const spelledOut = (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** A right-to-left name would pull the first digits of the radio's id over to its far side. */
const withIdsWhole = (text) => (RIGHT_TO_LEFT.test(text) ? text.replace(RADIO_ID, "\u200e$&") : text);

/** Gives `shown` the children of `wanted`, keeping focus, scroll and whatever is half typed. */
export function patch(shown, wanted) {
  const spare = new Map();
  for (const node of shown.childNodes) {
    if (!spare.has(identity(node))) spare.set(identity(node), []);
    spare.get(identity(node)).push(node);
  }
  const pairs = [...wanted.childNodes].map((node) => [spare.get(identity(node))?.shift(), node]);
  for (const node of [...spare.values()].flat()) node.remove();
  pairs.forEach(([old, fresh], index) => {
    if (old) update(old, fresh);
    const [node, there] = [old ?? fresh, shown.childNodes[index] ?? null];
    if (node !== there) shown.insertBefore(node, there);
  });
}

/** A `data-key` ties an element to one thing, so that a button never comes to mean another. */
const identity = (node) => node.nodeName + (node.dataset?.key ?? "");

function update(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (USERS_OWN.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = fresh[name];
  patch(old, fresh);
}
