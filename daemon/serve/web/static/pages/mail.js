// Conversations, and the radio's open channels.

import { h } from "../dom.js";
import { icon } from "../icons.js";
import { avatar, button, chip, draftBox, draftSent, empty, field, form, go, labelled, link, list, note, notice, row, said, stateChip, submits, to } from "../parts.js";
import { call, run } from "../rpc.js";
import { actor, ago, capital, moment } from "../words.js";

const PAGE = 30;
const LISTED = 50;
const MOST = 500;
const NAMED = 12;
const SYMBOLS = { group: "people", former_group: "people", node: "clock", guest: "radio", stranger: "alert" };

/** Each device remembers for itself what it has shown. */
export function isUnread({ name, seq, received_seq }) {
  const shown = Number(localStorage.getItem(`read:${name}`));
  // A mark beyond the conversation's end is from before the node was restored from a backup.
  return Boolean(received_seq) && (shown < received_seq || shown > seq);
}

let mostListed = LISTED;

/** One more than are shown, which tells whether there are more. */
export async function listed() {
  const found = [];
  while (found.length <= mostListed) {
    const limit = Math.min(mostListed + 1 - found.length, MOST);
    const page = await call("conversation.list", { limit, before: found.at(-1)?.seq });
    found.push(...page);
    if (page.length < limit) break;
  }
  return found;
}

export async function conversations(node, name) {
  if (name) return conversation(node, name);
  const body = node.conversations.length
    ? rowsOf(node)
    : empty("mail", "No mail yet",
        note("Mail waits for people who are out of range, and relays carry it sealed."),
        node.status?.contacts === 0 && node.may("contact.add") && link("Add a contact", to("add")));
  const channels = row({
    href: to("channels"), lead: avatar("", "radio"), title: "Radio channels", detail: "Open chat with stock radios",
  });
  return { title: "Mail", tools: writeLink(node), body: [body, node.may("chat.read") && list([channels])] };
}

const writeLink = (node) => node.may("message.send") && link("Write", to("write"), "primary");

const rowsOf = ({ conversations }, open) => [
  h("ul.rows.conversations", conversations.slice(0, mostListed).map((each) => summary(each, open))),
  conversations[mostListed] && button("More conversations", () => void (mostListed += LISTED)),
];

const summary = (each, open) => row({
  href: to("mail", each.name),
  current: each.name === open,
  lead: avatar(each.name, SYMBOLS[each.kind]),
  title: each.name,
  detail: h("span.clip", { dir: "auto" }, each.latest.sent && "You: ", each.latest.text.slice(0, 200)),
  aside: [
    h("span", ago(each.latest.age_s)),
    isUnread(each) ? chip("New", "mail", "new") : each.latest.sent && stateChip(each.latest),
  ],
});

async function conversation(node, typed) {
  const { memo } = node;
  const found = await call("conversation.read", { name: typed, limit: PAGE, before: memo.before?.at(-1) });
  const { name, kind, messages, received_seq, next } = found;
  const showsLastLetter = messages.some((each) => each.seq === received_seq);
  if (showsLastLetter && !document.hidden) localStorage.setItem(`read:${name}`, received_seq);
  const send = async (text, draft) => {
    await run("message.send", { to: name, text }, draft);
    memo.before = [];
  };
  const earlier = () => {
    (memo.before ??= []).push(next);
    scrollToEnd();
  };
  const mayWrite = found.to.length > 0;
  return {
    title: name,
    back: to("mail"),
    atEnd: true,
    side: [h(".heading", h("h2", "Mail"), writeLink(node)), node.conversations[0] && rowsOf(node, name)],
    body: [
      kind === "guest" && notice("info", "radio", "A guest on a stock radio. Hubs can read this mail, and no proof of delivery comes back."),
      kind === "stranger" && notice("warn", "alert", "Not one of your contacts or guests. Anyone can claim a name."),
      kind === "former_group" && notice("info", "people", "This group has ended. Its mail is kept."),
      next && button(isUnread(found) && !memo.before?.[0] ? "Earlier messages, with new mail" : "Earlier messages", earlier),
      !messages.length && empty("mail", "Nothing here yet", mayWrite && note("Write now, in range or not. The node keeps trying.")),
      h("ol.messages", { "aria-live": "polite" }, messages.map((each) => (each.sent ? sent(each) : received(each, name)))),
      memo.before?.[0] && button("Later messages", () => memo.before.pop()),
      mayWrite && composer(name, audience(found), send),
      !mayWrite && node.may("message.send") && [null, "contact", "guest", "group"].includes(kind)
        && note(`There is nobody called ${name} that this device may write to.`),
    ],
  };
}

const scrollToEnd = () => scrollTo(0, document.documentElement.scrollHeight);

const bubble = (text) => h("p.bubble", { dir: "auto" }, text);

const sent = (message) => h("li.sent", { "data-key": message.id },
  message.actor !== "owner" && h("p.source", icon("spark"), `Sent by ${actor(message.actor)}`),
  bubble(message.text),
  h("a.standing", { href: to("step", message.id) },
    h("span", moment(message.age_s), stateChip(message), icon("next")),
    message.state !== "delivered" && h("span", h("span", said(message.reason)))));

/** Mail that waited on its way must not pass for news. */
function when({ kind, written_at, age_s }) {
  const written_s = kind === "mail" && written_at ? Date.now() / 1000 - written_at : 0;
  return written_s > age_s + 300 ? `Written ${moment(written_s)}, arrived ${moment(age_s)}` : moment(age_s);
}

const received = (letter, open) => h("li", { "data-key": letter.id },
  (letter.from !== open || letter.group) && h("p.source", capital(letter.from), letter.group && letter.group !== open && ` to ${letter.group}`),
  bubble(letter.text),
  h("p.standing", h("span", when(letter), !letter.verified && chip("Unverified sender", "alert", "warn"))));

/** A letter that went to its writer's own group is answered to the writer alone. */
function audience({ kind, messages, to: names }) {
  const hasGroupMail = kind !== "group" && messages.some((each) => each.group);
  const more = names.length > NAMED ? ` and ${names.length - NAMED} more` : "";
  return `Goes to ${names.slice(0, NAMED).join(", ")}${more}${hasGroupMail ? " only, not to a group" : ""}`;
}

function composer(name, goesTo, send) {
  const label = `Message to ${name}`;
  const draft = `draft:${label}`;
  const onsubmit = submits(async ({ text }, { elements }) => {
    await send(text, draft);
    draftSent(draft, elements.text, text);
    scrollToEnd();
  });
  const onkeydown = (event) =>
    event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.form.requestSubmit();
  const box = { rows: 1, dir: "auto", placeholder: "Message", "aria-label": label, "aria-describedby": "audience", onkeydown };
  return h("form.composer", { onsubmit },
    h("p.note", { id: "audience" }, goesTo),
    draftBox(draft, box),
    h("button.primary", { "aria-label": "Send" }, icon("send")));
}

export async function write(node) {
  const [contacts, groups, guests] =
    await Promise.all(["contact.list", "group.list", "guest.list"].map((name) => node.read(name)));
  const entry = (symbol) => ({ name }) => row({ href: to("mail", name), lead: avatar(name, symbol), title: name });
  const body = contacts
    ? list([
        ...contacts.filter((each) => each.standing === "trusted").map(entry()),
        ...(groups ?? []).map(entry("people")),
        ...(guests ?? []).filter((each) => each.standing === "enrolled").map(entry("radio")),
      ]) || empty("people", "Nobody to write to yet", node.may("contact.add") && link("Add a contact", to("add")))
    : form("Next", ({ name }) => go("mail", name), field("Name", "name"));
  return { title: "Write to", back: to("mail"), body };
}

export async function channels({ memo }) {
  const lines = await call("chat.read", { limit: MOST });
  // Chosen once, or a line heard meanwhile could move a half-written post to a public channel.
  memo.channel ??= lines.at(-1)?.channel ?? "";
  const post = async (args) => {
    const { reason } = await run("chat.post", args);
    memo.channel = args.channel;
    return reason;
  };
  return {
    title: "Radio channels",
    back: to("mail"),
    atEnd: true,
    everyMs: 5000,
    body: [
      notice("warn", "alert", "Anyone with the channel can read it, and post under any name."),
      !lines.length && empty("radio", "Nothing heard yet"),
      h("ol.messages", lines.map((line) => h("li", { class: line.from === "you" && "sent" },
        h("p.source", `${line.from} on ${line.channel}`), bubble(line.text), h("p.standing", moment(line.age_s))))),
      h(".card", form("Post", post,
        field("Channel", "channel", { value: memo.channel }),
        labelled("Text", h("textarea", { name: "text", required: true, rows: 2 })))),
    ],
  };
}
