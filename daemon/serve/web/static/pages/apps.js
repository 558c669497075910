// Apps: using them, and reviewing what one may do before it is installed.

import { h } from "../dom.js";
import { icon } from "../icons.js";
import { actions, avatar, button, chip, choice, field, fold, form, go, link, list, note, notice, quoted, row, said, section, submits, to } from "../parts.js";
import { call } from "../rpc.js";
import { term } from "../words.js";

const appRow = (href, app, aside) =>
  row({ href, lead: avatar(app.title), title: app.title, detail: h("span.clip.two", app.description), aside });

const warning = ({ problems, outdated }) =>
  (problems[0] || outdated) && chip(problems[0] ? "Problem" : "Update", "alert", "warn");

const offerRow = (offer) =>
  appRow(to("review", offer.id), { ...offer, description: `From ${offer.from}: ${offer.description}` });

export async function shelf(node) {
  const [installed, offers] = await Promise.all([call("app.list"), call("app.offers")]);
  node.memo.library ??= await call("app.titles");
  const others = node.memo.library.filter((each) => !installed.some(({ name }) => name === each.name));
  return {
    title: "Apps",
    tools: link("Make one", to("edit")),
    body: [
      offers[0] && section("Offered to you", list(offers.map(offerRow))),
      section("Installed", list(
        installed.map((each) => appRow(to("app", each.name), each, warning(each))),
        "No apps are installed. Each can do only what you review.")),
      section("Library", list(others.map((each) => appRow(to("review", each.name), each)))),
    ],
  };
}

/** The node's own rendering, which it builds as a tree with no script. Nothing else is parsed. */
function rendering(html) {
  const template = document.createElement("template");
  template.innerHTML = html.slice(html.indexOf("<article"));
  const article = template.content.firstElementChild;
  for (const each of article.querySelectorAll("form")) {
    each.dataset.key = new URLSearchParams([...each.querySelectorAll("[type=hidden]")].map(({ name, value }) => [name, value]));
  }
  for (const table of article.querySelectorAll("table")) table.parentElement.tabIndex = 0;
  return article;
}

export const preview = (html) =>
  h(".card.preview", { onsubmit: submits(() => "This is only a preview.") }, rendering(html));

const authority = (lines) => h("ul.claims", lines.map((line) => h("li", icon("key"), h("span", line))));

/** Times are shown and read by this device's clock, as they are in Mail. */
const ownZone = () => ({ utc_offset_s: -60 * new Date().getTimezoneOffset() });

function zoneName() {
  const minutes = ownZone().utc_offset_s / 60;
  const [hours, rest] = [Math.floor(Math.abs(minutes) / 60), Math.abs(minutes) % 60];
  return `UTC${minutes < 0 ? "−" : "+"}${hours}:${String(rest).padStart(2, "0")}`;
}

export async function open(node, name) {
  const [installed, html, names] =
    await Promise.all([call("app.list"), call("app.view", { name, surface: "html", ...ownZone() }), addressees()]);
  const app = installed.find((each) => each.name === name);
  const onsubmit = submits(async ({ _form: pressed, ...values }, element) => {
    const { replies, steps, problems } = await call("app.press", { name, button: pressed, values, ...ownZone() });
    element.reset();
    const done = [...replies, ...steps.map((each) => (each.held ? `Needs your approval: ${each.summary}` : each.summary))];
    if (problems[0]) throw new Error([...problems.map((each) => each.replace(/\.?$/, ".")), ...done].join(" "));
    return done.join(" ") || "Done.";
  });
  const share = async (values) => go("step", (await call("app.share", { name, to: values.to })).id);
  const remove = () => call("app.remove", { name }).then(() => go("apps"));
  return {
    title: app.title,
    back: to("apps"),
    body: [
      app.problems.map((each) => notice("warn", "alert", said(each))),
      app.outdated && notice("warn", "alert", h("p", "The library has a newer version. Your records and settings stay."), link("Review the update", to("review", name))),
      h(".card.running", { onsubmit }, rendering(html)),
      note(`Times are in this device's time zone, ${zoneName()}.`),
      fold("What it may do", authority(app.authority)),
      names[0] && fold("Share it", form("Send the offer", share, choice("With", "to", names), note("They get the app to review, without your settings or records."))),
      actions(
        link("Settings", to("review", name)),
        link("Edit", to("edit", name)),
        button("Remove", remove, { kind: "danger", ask: `Remove ${app.title}, and erase its records?` })),
    ],
  };
}

export async function review(node, name) {
  const offer = (await call("app.offers")).find((each) => each.id === name);
  const decline = () => call("app.decline", { id: name }).then(() => go("apps"));
  const { app, body } = await installer(node, { name });
  node.memo.preview ??= await call("app.preview", { name, surface: "html" });
  return {
    title: app.title,
    back: to("apps"),
    body: [
      offer ? quoted("alert", `Offered by ${offer.from}, and described by its author`, h("p", app.description)) : h("p.lead", app.description),
      body,
      actions(offer && button("Decline the offer", decline), link("Read or edit it", to("edit", name))),
      section("Preview, with sample data", preview(node.memo.preview)),
    ],
  };
}

/**
 * Settings decide whom an app may reach, so Install is offered only for those that were reviewed.
 * `latest` gives the app as it is at the press, when more may have been typed.
 */
export async function installer(node, which, { inputs: proposed, latest, onInstalled } = {}) {
  const { memo } = node;
  const [app, names] = await Promise.all([call("app.review", { ...which, inputs: memo.inputs }), addressees()]);
  const settled = app.fields.length ? memo.inputs : {};
  const current = app.replaces ? await call("app.inputs", { name: app.name }) : {};
  const settle = submits(async (values) => {
    const inputs = Object.fromEntries(Object.entries(values).filter(([name, value]) => value.trim() || current[name]));
    await call("app.review", { ...which, inputs });
    memo.inputs = memo.typed = inputs;
  });
  const install = async () => {
    const wanted = { ...(latest?.() ?? which), inputs: settled };
    const now = wanted.source === which.source ? app : await call("app.review", wanted);
    if (now.name !== app.name || now.authority.join("\n") !== app.authority.join("\n")) {
      throw new Error("Nothing was installed: what you just typed changes what it may do. Read that, and press again.");
    }
    await call("app.install", { ...wanted, hash: now.hash, replaces: app.replaces?.hash ?? "" });
    onInstalled?.();
    go("app", app.name);
  };
  const typed = memo.typed ?? proposed ?? current;
  const body = [
    !settled && h("form.card.stack", { onsubmit: settle }, h("h2", "Settings"),
      app.fields.map((each) => setting(each, typed[each.name], names)),
      h("button.primary", "Review with these settings")),
    h(".card.stack", { "data-key": "review" },
      h("h2", "It will be allowed to"),
      authority(app.authority),
      app.replaces && [h("h2", `Compared with version ${app.replaces.version}`), authority(app.changes)],
      note(`Version ${app.version}.`, app.signer && ` Signed by ${app.signer}.`),
      settled && actions(
        button(app.replaces ? "Allow and update" : "Allow and install", install, { kind: "primary" }),
        app.fields[0] && button("Change settings", () => delete memo.inputs))),
  ];
  return { app, body };
}

function setting({ name, label, type, required, options, default: usual }, value, names) {
  const suggested = type === "contact" ? names : options;
  const id = `for-${name}`;
  return [
    field(term(label || name) + (required ? "" : " (optional)"), name, { required, value, placeholder: usual, list: suggested[0] && id }),
    h("datalist", { id }, suggested.map((each) => h("option", { value: each }))),
  ];
}

async function addressees() {
  const [contacts, groups] = await Promise.all([call("contact.list"), call("group.list")]);
  return [...contacts.filter((each) => each.standing === "trusted"), ...groups].map((each) => each.name);
}
