// Contacts and their cards, groups, the team and guests.

import { h } from "../dom.js";
import { actions, avatar, button, chip, choice, facts, field, fold, form, go, labelled, link, list, note, notice, row, said, section, submits, to } from "../parts.js";
import { call } from "../rpc.js";
import { ago, count, hops, term } from "../words.js";

const heard = ({ heard_s, hops: many }) =>
  heard_s === null ? "Not heard lately" : `Heard ${ago(heard_s)}${many == null ? "" : `, ${hops(many)}`}`;

const trusted = (contacts) => contacts.filter((each) => each.standing === "trusted");

export async function everyone(node) {
  const [contacts, groups, team, guests, radios] = await Promise.all([
    call("contact.list"),
    ...["group.list", "team.status", "guest.list", "guest.radios"].map((name) => node.read(name)),
  ]);
  const requests = node.may("contact.accept") ? contacts.filter((each) => each.standing === "requested") : [];
  const contactRow = (each) =>
    row({ href: to("person", each.key), lead: avatar(each.name), title: each.name, detail: heard(each) });
  return {
    title: "People",
    tools: [node.may("contact.link") && link("My card", to("card")), node.may("contact.add") && link("Add", to("add"), "primary")],
    body: [
      requests[0] && section("Asking to be a contact", list(requests.map(request))),
      section("Contacts", list(trusted(contacts).map(contactRow), "No contacts yet. Swap cards with someone to begin.")),
      groups && groupSection(node, groups, trusted(contacts)),
      guests && guestSection(node, guests, radios),
      team && teamSection(team),
    ],
  };
}

const request = ({ name, code }) => h("li.stack.padded", { "data-key": name },
  h(".spread", h("strong", name), chip("Name not verified", "alert", "warn")),
  note("Accept only if their node shows this code for you."),
  h("p.code", code),
  actions(
    button("Accept", () => call("contact.accept", { name }), { kind: "primary", about: name }),
    button("Decline", () => call("contact.decline", { name }), { about: name })));

function groupSection(node, groups, contacts) {
  const make = async ({ name, member }) => go("group", (await call("group.change", { name, add: [member], new: true })).name);
  const groupRow = ({ name, members }) =>
    row({ href: to("group", name), lead: avatar(name, "people"), title: name, detail: h("span.clip", members.join(", ")) });
  return section("Groups",
    list(groups.map(groupRow), "No groups."),
    contacts[0] && node.may("group.change") && fold("New group",
      form("Make the group", make, field("Name", "name"), choice("First member", "member", contacts.map((each) => each.name)))));
}

function guestSection(node, guests, radios) {
  // Among dozens, some of one name, the radio that has just written is the likeliest.
  const strangers = radios.filter((each) => !each.guest)
    .sort((one, other) => Boolean(one.contact) - Boolean(other.contact) || (one.heard_s ?? Number.MAX_VALUE) - (other.heard_s ?? Number.MAX_VALUE))
    .map((each) => [each.radio, `${each.name} (${each.radio}). ${heard(each)}`]);
  const guestRow = ({ name, standing, waiting, heard_s }) => {
    const isBlocked = standing === "blocked";
    const end = (label, verb, ask) => button(label, () => call(`guest.${verb}`, { name }), { ask, about: name });
    return row({
      key: name,
      title: name,
      detail: isBlocked ? chip("Blocked", "cross") : [heard({ heard_s }), waiting && `; ${count(waiting, "letter")} waiting`],
      aside: actions(
        !isBlocked && end("Block", "block", `Ignore ${name}'s radio at every hub of the team?`),
        end(isBlocked ? "Unblock" : "Remove", "remove", `Make ${name} a stranger again?`)),
    });
  };
  const unreached = node.status?.alerts_warning;
  return section("Guests",
    unreached && notice("bad", "alert", said(unreached)),
    list(guests.map(guestRow), "No guests. Anyone with a stock Meshtastic radio can be one, once it is heard."),
    strangers[0] && fold("Enrol a guest", form("Enrol", (values) => call("guest.add", values),
      choice("Radio, by the name that it claims", "radio", strangers), field("Call them", "name"))));
}

const teamSection = (team) => section(team.name ? `Team: ${team.name}` : "Team",
  team.problems?.map((each) => note(said(each))),
  team.state === "joining" && note("Waiting for the coordinator to let this hub in."),
  list(
    team.members.map((each) => row({
      key: each.key,
      title: each.name,
      detail: each.note && said(each.note),
      aside: each.name === team.coordinator && chip("Coordinator", "key"),
    })),
    said("In no team. `waypost team --help` shows how one code joins many hubs.")));

export async function person(node, key) {
  const contact = trusted(await call("contact.list")).find((each) => each.key === key);
  if (!contact) throw new Error("this is not one of your contacts");
  const { name } = contact;
  const end = (label, verb, ask) =>
    button(label, () => call(`contact.${verb}`, { name }).then(() => go("people")), { kind: "danger", ask });
  return {
    title: name,
    back: to("people"),
    tools: node.may("message.send") && link("Write", to("mail", name), "primary"),
    body: [
      h(".card.stack",
        h("p.code", contact.code),
        note("Their node shows the same code for you, unless a card was swapped."),
        facts({ Radio: heard(contact), Carriers: contact.policy ? term(contact.policy) : "As for the whole node" })),
      node.may("contact.rename") && [
        fold("Rename", form("Rename", ({ new_name }) => call("contact.rename", { name, new_name }), field("New name", "new_name"))),
        actions(
          end("Remove", "remove", `Stop trusting ${name}? Their card can be added again.`),
          end("Revoke a lost key", "revoke", `Refuse ${name}'s key for good, and cancel mail to it?`)),
      ],
    ],
  };
}

export async function group(node, name) {
  const [groups, contacts] = await Promise.all([call("group.list"), call("contact.list")]);
  const members = groups.find((each) => each.name === name)?.members ?? [];
  const others = trusted(contacts).map((each) => each.name).filter((each) => !members.includes(each));
  const change = (how) => call("group.change", { name, ...how });
  const mayChange = node.may("group.change");
  const memberRow = (member) => row({
    key: member,
    lead: avatar(member),
    title: member,
    aside: mayChange && button("Remove", () => change({ remove: [member] }), { about: member }),
  });
  return {
    title: name,
    back: to("people"),
    tools: members[0] && node.may("message.send") && link("Write", to("mail", name), "primary"),
    body: [
      list(members.map(memberRow), "A group ends with its last member."),
      mayChange && others[0] && h(".card", form("Add", ({ member }) => change({ add: [member] }), choice("Another member", "member", others))),
    ],
  };
}

export async function card({ memo }) {
  const draw = async (console) => { memo.card = await call("contact.link", { console }); };
  const here = `${location.protocol}//${location.hostname}:${location.port || (location.protocol === "https:" ? 443 : 80)}`;
  if (!memo.card) await draw(here);
  return {
    title: "My card",
    back: to("people"),
    body: [
      h(".card.stack",
        h("img.qr", { src: memo.card.qr, alt: `A QR code of ${memo.card.name}'s card` }),
        note("They point their phone's camera at this, while on their own hub's Wi-Fi. Then you scan theirs.")),
      fold("Their hub has another address",
        h("form.stack", { onsubmit: submits(({ address }) => draw(address)) },
          field("The address of their console", "address", { value: here, inputmode: "url" }),
          h("button.primary", "Draw it again"))),
      section("Or as text", h("p.copy", memo.card.card)),
    ],
  };
}

/** A link can bring anyone here, so nothing is trusted until the button is pressed. */
export async function add(node, card) {
  if (!card) {
    const read = async ({ pasted }) => {
      const text = decodeURIComponent(pasted.split("#/add/").at(-1));
      await call("contact.read", { card: text });
      go("add", text);
    };
    const box = h("textarea.mono", { name: "pasted", required: true, rows: 5, autocapitalize: "off", spellcheck: "false" });
    return {
      title: "Add a contact",
      back: to("people"),
      body: [
        note("Point your phone's camera app at their QR code, or paste what they gave you."),
        h(".card", form("Read the card", read, labelled("Their card, or its link", box))),
      ],
    };
  }
  const claimed = await call("contact.read", { card });
  const trust = async ({ name }) => {
    await call("contact.add", { card, name });
    go("people");
    return `Added ${name}. They need your card too.`;
  };
  return {
    title: "Add a contact",
    back: to("people"),
    body: h(".card.stack",
      h(".spread", h("strong", { dir: "auto" }, claimed.name), chip("Name not verified", "alert", "warn")),
      h("p.code", claimed.code),
      note("Anyone can make a card in any name. Their node shows this same code for your card."),
      form("Trust this card", trust, field("Call them", "name", { value: claimed.name }))),
  };
}
