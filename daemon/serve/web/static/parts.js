// The pieces that pages are made of.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { draftChanged } from "./rpc.js";
import { capital, term } from "./words.js";

const TOAST_MS = 4000;

const STATES = {
  planned: ["Not started", "clock"],
  pending: ["Waiting", "clock"],
  held: ["Needs approval", "key", "warn"],
  provider_accepted: ["Sent, no proof", "radio"],
  relay_custody: ["With a relay", "box", "info"],
  partially_delivered: ["Partly delivered", "half", "info"],
  delivered: ["Delivered", "check", "good"],
  committed: ["Done", "check", "good"],
  compensated: ["Undone", "back"],
  expired: ["Expired", "alert", "bad"],
  rejected: ["Rejected", "cross", "bad"],
  failed: ["Failed", "alert", "bad"],
  cancelled: ["Cancelled", "cross"],
  running: ["Running", "clock"],
  done: ["Done", "check", "good"],
  up: ["Up", "check", "good"],
  down: ["Down", "cross", "bad"],
  blocked: ["Blocked", "alert", "bad"],
};

export const to = (...path) => `#/${path.map(encodeURIComponent).join("/")}`;

export function go(...path) {
  location.hash = to(...path);
}

export const refresh = () => dispatchEvent(new Event("stale"));

export const chip = (label, symbol, tone) => h("span.chip", { class: tone }, icon(symbol), label);

export const stateChip = ({ state, held }) =>
  chip(...(STATES[held ? "held" : state] ?? [term(state), "clock"]));

/** A sentence of the node's, which may name a `command`. */
export const said = (text) =>
  capital(text).split(/`(waypost[^`]*)`/).map((part, index) => (index % 2 ? h("code", part) : part));

export const section = (title, ...body) => h("section", { "data-key": title }, h("h2", title), body);

export const note = (...text) => h("p.note", text);

export const notice = (tone, symbol, ...body) => h(".banner", { class: tone }, icon(symbol), h("", body));

export const empty = (symbol, title, ...more) => h(".empty", icon(symbol), h("p.title", title), more);

export const list = (rows, otherwise) =>
  rows.length ? h("ul.rows", rows) : otherwise && h("p.none", otherwise);

export function row({ key, href, lead, title, detail, aside, current }) {
  const words = h(".words", h(".title", { dir: "auto" }, title), detail && h(".detail", detail));
  const attributes = { href, "aria-current": current && "page" };
  return h("li", { "data-key": key ?? href },
    h(href ? "a.row" : ".row", attributes, lead, words, aside && h(".aside", aside), href && icon("next")));
}

export const avatar = (name, symbol) =>
  h("span.avatar", { "aria-hidden": "true" }, symbol ? icon(symbol) : [...name][0].toUpperCase());

export const facts = (pairs) =>
  h("dl", Object.entries(pairs).map(([name, value]) =>
    value && h("", h("dt", name), h("dd", { dir: "auto" }, value))));

export const actions = (...buttons) => buttons.flat().some(Boolean) && h(".actions", buttons);

export const link = (label, href, kind) => h("a.button", { href, class: kind }, label);

export const fold = (label, ...body) =>
  h("details.fold", { "data-key": label }, h("summary", label, icon("next")), h("", body));

/** Words that the owner did not write, under a label that says who did. */
export const quoted = (symbol, source, ...body) =>
  h(".quoted", h("p.source", icon(symbol), source), body);

let toastTimer;

/** Good news fades. A failure stays until it is dismissed. */
export function toast(text, isFailure) {
  const dismiss = h("button.plain", { "aria-label": "Dismiss", onclick: () => toast() }, icon("cross"));
  const body = text && h("", icon(isFailure ? "alert" : "check"), h("p", said(text)), dismiss);
  document.getElementById("toast").replaceChildren(body || "");
  clearTimeout(toastTimer);
  if (text && !isFailure) toastTimer = setTimeout(toast, TOAST_MS);
}

addEventListener("retried", () => toast("That was a second try, so it was done only once."));

/** Runs what a control stands for, one press at a time. `work` may return words to show. */
export async function attempt(control, work) {
  if (control.hasAttribute("aria-busy")) return;
  control.setAttribute("aria-busy", "true");
  toast();
  try {
    const outcome = await work();
    if (typeof outcome === "string") toast(outcome);
  } catch (error) {
    toast(error.message, true);
  }
  control.removeAttribute("aria-busy");
  refresh();
}

/** With `ask`, the user must first agree to that question. `about` is for screen readers. */
export function button(label, work, { kind, ask, about } = {}) {
  const onclick = (event) => (!ask || confirm(ask)) && attempt(event.currentTarget, work);
  const named = about && `${label}: ${about}`;
  return h("button", { type: "button", class: kind, "data-key": label, "aria-label": named, onclick }, label);
}

/** `work` is given the values and the form. If it fails, what was typed stays. */
export const submits = (work) => (event) => {
  event.preventDefault();
  const values = Object.fromEntries(new FormData(event.target, event.submitter));
  attempt(event.target, () => work(values, event.target));
};

export function form(label, work, ...fields) {
  const onsubmit = submits(async (values, element) => {
    const outcome = await work(values);
    element.reset();
    return outcome;
  });
  return h("form.stack", { "data-key": label, onsubmit }, fields, h("button.primary", label));
}

/** A box named `text`. Its draft outlasts a reload, since a phone drops pages that are out of sight. */
export function draftBox(draft, attributes) {
  const oninput = (event) => {
    sessionStorage.setItem(draft, event.target.value);
    draftChanged(draft);
  };
  return h("textarea", { name: "text", required: true, ...attributes, oninput }, sessionStorage.getItem(draft));
}

/** Empties the box, unless more was typed meanwhile. */
export function draftSent(draft, box, text) {
  if (box.value !== text) return;
  sessionStorage.removeItem(draft);
  box.value = "";
}

export const labelled = (label, control) => h("label", h("span", label), control);

export const field = (label, name, attributes) =>
  labelled(label, h("input", { name, required: true, autocomplete: "off", ...attributes }));

/** Each option is a value, or a value and its label. */
export const choice = (label, name, options, attributes) =>
  labelled(label, h("select", { name, ...attributes }, options.map((option) => {
    const [value, text = value] = [option].flat();
    return h("option", { value, "data-key": value }, text);
  })));

export const tick = (label, name, attributes) =>
  h("label.tick", h("input", { type: "checkbox", name, ...attributes }), h("span", label));
