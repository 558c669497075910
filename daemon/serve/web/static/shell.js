// What stands around every page: the node's vital signs, the way to other pages, and open calls.

import { isLoud, maySound, silence } from "./alarm.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { openStories, whereabouts } from "./pages/help.js";
import { isUnread } from "./pages/mail.js";
import { button, empty, link, note, said, to } from "./parts.js";
import { capital } from "./words.js";

// A place shows if the device may use its operation. On a phone, the last four share one tab.
const PLACES = [
  ["mail", "Mail", "mail", "conversation.list"],
  ["people", "People", "people", "contact.list"],
  ["agent", "Agent", "spark", "agent.ask"],
  ["apps", "Apps", "apps", "app.list"],
];
const NODE_PLACES = [
  ["mesh", "Mesh", "radio", "status"],
  ["budgets", "Budgets", "battery", "budget"],
  ["access", "Access", "key", "grant.list"],
  ["record", "Record", "list", "record.search"],
];

export function frame({ node, place, page }, address) {
  const heading = h(".heading",
    page.back && h("a.back", { href: page.back, "aria-label": "Back" }, icon("back")),
    h("h1", { tabindex: -1, dir: "auto" }, page.title),
    page.tools);
  if (!node) return h("main.alone", heading, page.body);
  const ofNode = NODE_PLACES.filter((each) => node.may(each[3]));
  const isOfNode = ofNode.some(([name]) => name === place);
  const tab = (each) => placeLink(node, each, each[0] === place);
  return [
    h("header", h(".node", h("strong", node.name), vitals(node.status)),
      (node.may("emergency.call") || node.calls) && h("a.sos", { href: to("help") }, "SOS")),
    openCalls(node.calls, place === "help"),
    h("nav.places", { "aria-label": "Console" },
      PLACES.filter((each) => node.may(each[3])).map(tab),
      ofNode[0] && h(".narrow", placeLink(node, [ofNode[0][0], "Node", "radio"], isOfNode)),
      h(".wide", ofNode.map(tab))),
    h("main", { class: page.side && "split" },
      page.side && h(".side", page.side),
      h(".page", { "data-key": address, class: page.atEnd && "to-end" },
        isOfNode && !page.back && h("nav.tabs.narrow", { "aria-label": "Node" }, ofNode.map(tab)),
        h(".top", heading),
        page.body)),
  ];
}

function placeLink(node, [name, label, symbol], isCurrent) {
  const waiting = {
    mail: node.conversations.filter(isUnread).length,
    people: node.status?.requests,
    agent: node.caller.owner && node.status.held + node.status.paused_jobs,
  }[name];
  return h("a", { href: to(name), "aria-current": isCurrent && "page" }, icon(symbol), h("span", label),
    waiting && h("b.badge", waiting, h("span.unseen", " waiting")));
}

function vitals(status) {
  if (!status) return null;
  const up = status.links.filter((each) => each.state === "up").length;
  const links = !up ? "No link" : up < status.links.length ? `${up} of ${status.links.length} up` : "Link up";
  const own = status.airtime.find((each) => each.account === "owner");
  const air = Math.max(0, Math.floor(100 * (1 - own.used_s / own.limit_s))) || 0;
  const { percent } = status.battery;
  return h("p.vitals",
    h("span", { class: !up && "bad" }, icon(up ? "radio" : "alert"), links),
    h("span", icon("clock"), `${air}% air`, h("span.unseen", "time left")),
    percent !== null && h("span", icon("battery"), h("span.unseen", "Battery "), `${Math.round(percent)}%`));
}

/** Stays in view on every page. The most pressing call is told, and the others are named. */
function openCalls(calls, isBrief) {
  const [first, ...others] = openStories(calls ?? []);
  if (!first) return null;
  const noted = first.answers.findLast((each) => each.note);
  const isRinging = calls.some(isLoud);
  const line = (text) => text && h("p.clip.two", { dir: "auto" }, text);
  return h("aside.calling", { "aria-label": "Open calls for help" },
    h("a", { href: to("help") }, icon("alert"),
      h(".words",
        h("p.title.clip.two", { role: "alert" }, headline(first), others[0] && `. Also: ${others.map(caller).join(", ")}`),
        !isBrief && h(".told",
          line(first.calls.map((each) => each.text).reverse().join(" · ")),
          line(whereabouts(first) ?? "Position not known"),
          line(first.seenBy[0] ? `Acknowledged by ${first.seenBy.join(", ")}` : "Nobody has acknowledged it"),
          line(noted && `${capital(noted.by)}: ${noted.note}`))),
      !isBrief && icon("next")),
    isRinging && (maySound() ? button("Silence", silence) : h("p", "No sound until you touch this page.")));
}

const caller = ({ latest }) => (latest.test ? `${latest.who} (test)` : latest.who);

const headline = ({ latest }) =>
  `${latest.test ? "Test: " : ""}${latest.own ? "Your call for help is open" : `${latest.who} calls for help`}`;

export function title({ node, page }, calls) {
  const open = openStories(calls ?? []);
  const callers = open[0] && `SOS: ${open.map(caller).join(", ")}`;
  return [callers, page.title, node?.name ?? "Waypost"].filter(Boolean).join(" · ");
}

export const trouble = (error) => ({
  title: error.code === "unreachable" ? "Out of touch" : "Not available",
  body: empty("alert", said(error.message), link("Go to mail", to("mail"))),
});

export const unpaired = (card) => ({
  title: "Waypost",
  body: card
    ? empty("people", "This is someone's card",
        note("This browser is not paired here. Copy the card, and paste it in your own console, under People."),
        h("p.copy", card))
    : empty("key", "This browser is not paired",
        note(said("Run `waypost console` on the node, and open the link or QR code that it prints."))),
});
