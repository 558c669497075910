// Drafting an app, and editing it as English or source beside a live preview.

import { h } from "../dom.js";
import { actions, attempt, button, go, labelled, notice, quoted, refresh, section, submits, to } from "../parts.js";
import { THINKING_MS, call } from "../rpc.js";
import { installer, preview } from "./apps.js";

const PAUSE_MS = 400;
const UNNAMED = "the draft";
const NOTATIONS = { english: "English", yaml: "Source" };
const EXAMPLE = `This is the app diary.
Keep records called notes, with note (text).
Offer the form add, adding to notes.
Show a timeline of notes, each as '$note'.`;

// Work is kept in the tab until it is installed or discarded, since a phone drops hidden pages.
const slot = (name) => `app:${name}`;
const keep = (name, work) => sessionStorage.setItem(slot(name), JSON.stringify(work));

const inEnglish = async (name, source) => ({
  source: (await call("app.convert", { name, source, to: "english" })).source,
  notation: "english",
});

/** Work remembers the versions that it began from, so as not to undo an upgrade made elsewhere. */
const installedHashes = async () => Object.fromEntries((await call("app.list")).map(({ name, hash }) => [name, hash]));

const fromDraft = async ({ name, source, inputs, replaces, left_out: leftOut }) =>
  ({ ...(await inEnglish(UNNAMED, source)), inputs, leftOut, bases: { [name]: replaces?.hash }, isModels: true });

export async function openDraft(draft) {
  keep(UNNAMED, await fromDraft(draft));
  go("edit");
}

async function begin(name) {
  const kept = JSON.parse(sessionStorage.getItem(slot(name)));
  if (kept) return kept;
  const bases = await installedHashes();
  return { bases, ...(name === UNNAMED ? { source: "", notation: "english" } : await inEnglish(name)) };
}

export async function edit(node, name = UNNAMED) {
  const { memo } = node;
  // A box keeps what was typed in it, so new text needs a new box.
  const replace = (work) => Object.assign(memo, { work, box: (memo.box ?? 0) + 1, inputs: null, typed: null });
  if (!memo.work) replace(await begin(name));
  const { work } = memo;
  const change = (changed) => keep(name, replace(changed).work);
  const discard = () => {
    sessionStorage.removeItem(slot(name));
    delete memo.work;
  };
  const oninput = (event) => {
    keep(name, Object.assign(work, { source: event.target.value }));
    clearTimeout(memo.typing);
    memo.typing = setTimeout(refresh, PAUSE_MS);
  };
  const switchTo = async (notation) => {
    const { source } = work.source.trim() ? await call("app.convert", { name, source: work.source, to: notation }) : work;
    change({ ...work, source, notation });
  };
  const tab = ([notation, label]) => h("button", {
    "aria-pressed": String(notation === work.notation),
    onclick: (event) => notation !== work.notation && attempt(event.currentTarget, () => switchTo(notation)),
  }, label);
  const box = h("textarea.mono.source-box", {
    "data-key": memo.box, "aria-label": "The app", rows: 14, autocapitalize: "off", spellcheck: "false", oninput,
    placeholder: work.notation === "english" && EXAMPLE,
  }, work.source);
  const { problem, shown, review } = await check(node, name, discard);
  return {
    title: name === UNNAMED ? "Make an app" : `Edit ${name}`,
    back: to("apps"),
    body: h(".workbench",
      h(".stack",
        name === UNNAMED && wish(change),
        h(".spread",
          h(".tabs", { role: "group", "aria-label": "Notation" }, Object.entries(NOTATIONS).map(tab)),
          work.source && button("Start over", discard, { ask: "Throw these changes away?" })),
        h("", { "data-key": "box" }, work.isModels ? quoted("spark", "Drafted by a model. Read it first", box) : box),
        work.leftOut?.map((words) => notice("warn", "alert", `Left out: “${words}”. This draft takes no account of it.`)),
        h("", { role: "status" }, problem && notice("bad", "alert", h("p.result", problem)))),
      h(".stack",
        section("Preview, with sample data", shown ? preview(shown) : h("p.none", "It appears here as you write. Any app in the library can be opened as a start.")),
        review)),
  };
}

function wish(onDraft) {
  const onsubmit = submits(async ({ text }) => {
    const { draft, reply } = await call("app.draft", { text }, THINKING_MS);
    if (!draft) throw new Error(reply);
    onDraft(await fromDraft(draft));
  });
  return h("form.card.stack", { onsubmit },
    labelled("What should it do?", h("textarea", { name: "text", required: true, rows: 2, placeholder: "Warn me when the tank is below 20" })),
    actions(h("button.primary", "Draft it")),
    h("p.note.while-busy", "Thinking. The first request also loads the model."));
}

function overtaken(app, name, work, discard) {
  const keepMine = () => keep(name, Object.assign(work, { bases: { ...work.bases, [app.name]: app.replaces.hash } }));
  return h(".card.stack", { "data-key": "overtaken" },
    notice("warn", "alert", `The app ${app.name} was changed elsewhere after you began. This text would undo that change.`),
    actions(
      button("Start over from that version", discard, { ask: "Throw this text away?" }),
      button("Keep this text", keepMine)));
}

/** While the text has a fault, the last good preview stays, and nothing can be installed. */
async function check(node, name, discard) {
  const { memo } = node;
  const { source, inputs } = memo.work;
  if (!source.trim()) return {};
  try {
    if (memo.previewed !== source) {
      memo.shown = await call("app.preview", { name, source, surface: "html" });
      memo.previewed = source;
    }
    const latest = () => ({ name, source: memo.work.source });
    const { app, body } = await installer(node, { name, source }, { inputs, latest, onInstalled: discard });
    const isOvertaken = app.replaces && app.replaces.hash !== memo.work.bases?.[app.name];
    return { shown: memo.shown, review: isOvertaken ? overtaken(app, name, memo.work, discard) : body };
  } catch (error) {
    if (["unreachable", "unauthenticated"].includes(error.code)) throw error;
    memo.inputs = null;
    return { shown: memo.shown, problem: error.message };
  }
}
