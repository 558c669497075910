// Picks the page for the address, and draws it again whenever the node changes.
//
// A page is `async (node, ...path) => ({title, body})`. It may add `back`, `tools` beside its
// title, a `side` pane for wide screens, `atEnd` to follow its foot, and `everyMs` to poll.
// `node` has what every page needs, and `node.memo` is the page's own until it is left.

import { soundFor } from "./alarm.js";
import { h, patch } from "./dom.js";
import * as agent from "./pages/agent.js";
import * as agents from "./pages/agents.js";
import * as apps from "./pages/apps.js";
import * as authority from "./pages/authority.js";
import * as budgets from "./pages/budgets.js";
import * as editor from "./pages/editor.js";
import * as help from "./pages/help.js";
import * as mail from "./pages/mail.js";
import * as mesh from "./pages/mesh.js";
import * as people from "./pages/people.js";
import * as record from "./pages/record.js";
import * as steps from "./pages/steps.js";
import { toast } from "./parts.js";
import { Refusal, call, watch } from "./rpc.js";
import { frame, title, trouble, unpaired } from "./shell.js";

const REST_MS = 250;
const NEAR_END_PX = 120;
// Browsers run the timers of a hidden page about once a minute.
const LISTEN_MS = 30_000;

const PAGES = {
  mail: { mail: mail.conversations, write: mail.write, channels: mail.channels, step: steps.trace },
  people: { people: people.everyone, person: people.person, group: people.group, card: people.card, add: people.add },
  agent: {
    agent: agent.ask, job: agent.job, agents: agents.everyone, package: agents.agent,
    instance: agents.instance, run: agents.run, artifact: agents.artifact,
  },
  apps: { apps: apps.shelf, app: apps.open, review: apps.review, edit: editor.edit },
  mesh: { mesh: mesh.mesh },
  budgets: { budgets: budgets.budgets },
  access: { access: authority.access },
  record: { record: record.search, event: record.event },
  help: { help: help.help },
};

const screen = document.getElementById("screen");
const away = document.getElementById("away");
const watching = watch(refresh);
// What floats or sticks keeps below the open calls.
const callsSize = new ResizeObserver(([{ target }]) =>
  document.documentElement.style.setProperty("--calls", `${target.offsetHeight}px`));
let shown = { address: null };
let memo = {};
let isDrawing = false;
let isStale = false;
let poll;

async function survey() {
  const hello = await call("hello");
  const may = (name) => hello.operations.includes(name) || hello.actions.includes(name);
  const read = async (name, params) => (may(name) ? call(name, params) : null);
  const [status, calls, conversations] = await Promise.all(
    [read("status"), read("emergency.list"), mail.listed()]);
  return { name: hello.node, caller: hello.caller, may, read, status, calls, conversations };
}

async function load(address) {
  const [, name, ...path] = (address.length > 2 ? address : "#/mail").split("/");
  const place = Object.keys(PAGES).find((each) => Object.hasOwn(PAGES[each], name));
  let node = shown.node;
  try {
    node = { ...(await survey()), memo };
    if (!place) throw new Refusal("unknown_page", "there is no such page");
    return { node, place, page: await PAGES[place][name](node, ...path.map(decodeURIComponent)) };
  } catch (error) {
    if (error.code === "unauthenticated") {
      forget();
      return { page: unpaired(name === "add" && decodeURIComponent(path[0] ?? "")) };
    }
    const isAway = error.code === "unreachable";
    return { node, place, isAway, page: trouble(error) };
  }
}

/** A device that was shut out keeps no names or drafts, and stops knocking. */
function forget() {
  watching.abort();
  localStorage.clear();
  sessionStorage.clear();
}

async function draw() {
  const address = location.hash;
  const view = await load(address);
  if (address !== location.hash) return;
  const isNew = address !== shown.address;
  away.hidden = !view.isAway;
  if (view.isAway && !isNew) return;
  const root = document.documentElement;
  const wasAtEnd = root.scrollHeight - scrollY - innerHeight < NEAR_END_PX;
  const hadFocus = screen.contains(document.activeElement);
  patch(screen, h("", frame(view, address)));
  announce(view, view.node?.calls);
  for (const bar of screen.querySelectorAll(".calling")) callsSize.observe(bar);
  const lostFocus = hadFocus && !screen.contains(document.activeElement);
  if (lostFocus || (isNew && shown.address !== null)) {
    screen.querySelector("h1").focus({ preventScroll: true });
  }
  if (view.page.atEnd && (isNew || wasAtEnd)) scrollTo(0, root.scrollHeight);
  else if (isNew) scrollTo(0, 0);
  shown = { ...view, address };
  clearTimeout(poll);
  if (view.page.everyMs && !document.hidden) poll = setTimeout(refresh, view.page.everyMs);
}

function announce(view, calls) {
  document.title = title(view, calls);
  soundFor(calls ?? []);
}

/** A hidden page has hung up, but must still learn of a call for help. */
async function listen() {
  if (!document.hidden || !shown.node?.calls) return;
  const calls = await call("emergency.list").catch(() => null);
  if (calls) announce(shown, calls);
  else refresh();
}

/** One drawing at a time, with a rest between, so that a busy node is not made busier. */
async function refresh() {
  isStale = true;
  if (isDrawing) return;
  isDrawing = true;
  while (isStale) {
    isStale = false;
    await draw().catch(reportError);
    if (isStale && location.hash === shown.address) await new Promise((done) => setTimeout(done, REST_MS));
  }
  isDrawing = false;
}

setInterval(listen, LISTEN_MS);
addEventListener("stale", refresh);
addEventListener("hashchange", () => {
  memo = {};
  refresh();
});
addEventListener("keydown", (event) => event.key === "Escape" && toast());
refresh();
