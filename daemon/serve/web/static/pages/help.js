// Calling for help, and the calls that were heard.

import { h } from "../dom.js";
import { actions, button, chip, choice, facts, field, form, go, labelled, link, note, notice, section, tick, to } from "../parts.js";
import { run } from "../rpc.js";
import { ago, capital } from "../words.js";

const MOST = 20;

/** One person's calls, oldest first, told as one. */
function storyOf(calls) {
  const latest = calls.at(-1);
  // An answer to each of several calls is told once, with whichever copy is furthest behind.
  const behind = (each) => each.on_its_way_to.length + each.no_receipt_from.length;
  const answers = calls.flatMap((each) => each.answers).sort((a, b) => behind(a) - behind(b));
  const noted = (one) => answers.find((each) => each.note && each.kind === one.kind && each.by === one.by);
  const whole = answers.map((each) => ({ ...each, note: each.note || noted(each)?.note }));
  const distinct = new Map(whole.map((each) => [JSON.stringify([each.kind, each.by, each.note]), each]));
  return {
    calls,
    latest,
    located: calls.findLast((each) => each.place),
    answers: [...distinct.values()].sort((a, b) => b.age_s - a.age_s),
    seenBy: calls.every((each) => each.acknowledged_by[0]) ? latest.acknowledged_by : [],
  };
}

/** The most pressing first: real before test, unseen before seen, and then the newest. */
export function openStories(calls) {
  const byPerson = new Map();
  for (const call of calls.filter((each) => !each.stood_down)) {
    const key = `${call.person} ${call.from} ${call.test}`;
    byPerson.set(key, [...(byPerson.get(key) ?? []), call]);
  }
  const rank = (story) => 2 * story.latest.test + Boolean(story.seenBy[0]);
  return [...byPerson.values()].map(storyOf).sort((a, b) => rank(a) - rank(b) || a.latest.age_s - b.latest.age_s);
}

export const whereabouts = ({ located }) =>
  located && `${located.place}; fix from ${ago(located.position_age_s)}`;

export async function help(node) {
  const [contacts, groups] = await Promise.all([node.read("contact.list"), node.read("group.list")]);
  const names = [...(groups ?? []), ...(contacts ?? []).filter((each) => each.standing === "trusted")];
  const send = async ({ text, whom, test }) => {
    const { id } = await run("emergency.call", { text, to: whom, test: Boolean(test) });
    if (node.calls) scrollTo(0, 0);
    else go("step", id);
  };
  const open = openStories(node.calls ?? []);
  const over = (node.calls ?? []).filter((each) => each.stood_down).slice(-MOST).reverse().map((each) => storyOf([each]));
  const cards = (title, stories) => stories[0] && section(title, h("ul.stack", stories.map((each) => card(node, each))));
  return {
    title: "Call for help",
    body: [
      cards("Open calls", open),
      notice("bad", "alert", h("strong", "This reaches no emergency service. "), "It goes to your contacts, and may not arrive. If a phone works, use it."),
      node.may("emergency.call") && h(".card.urgent", form("Send the call", send,
        labelled("What is wrong, and where?", h("textarea", { name: "text", required: true, rows: 2 }, "I need help")),
        choice("To", "whom", [["", "All contacts"], ...names.map((each) => each.name)]),
        tick("Mark it as a test", "test"),
        tick(h("strong", "Yes, I mean to send this"), "meant", { required: true }))),
      cards("Earlier calls", over),
    ],
  };
}

function card(node, story) {
  const { calls, latest, answers } = story;
  const told = [...calls.map((each) => [each.age_s, plea(each)]), ...answers.map((each) => [each.age_s, answer(each)])];
  return h("li.card.stack", { "data-key": calls[0].id },
    h(".spread", h("strong", { dir: "auto" }, latest.test && "Test: ", latest.own ? "Your call" : latest.who), standing(story)),
    facts({
      Position: whereabouts(story) ?? "Not known",
      Battery: latest.battery_percent !== null && `${latest.battery_percent}%`,
    }),
    h("ol.stack", told.sort(([a], [b]) => b - a).map(([, item]) => item)),
    !latest.stood_down && controls(node, story));
}

function standing({ latest, answers, seenBy }) {
  const label = latest.ending ? capital(latest.ending) : seenBy[0] && `Seen by ${seenBy.join(", ")}`;
  if (!label) return chip("Not acknowledged", "alert", "bad");
  if (answers.some((each) => each.on_its_way_to[0])) return chip(`${label}; on its way`, "clock", "warn");
  return ["expired", "lapsed"].includes(latest.ending) ? chip(label, "alert", "bad") : chip(label, "check", !latest.ending && "good");
}

const plea = (call) =>
  h("li", h("blockquote", { dir: "auto" }, call.text), note(capital(ago(call.age_s)), call.from !== call.who && `, through ${call.from}`));

const answer = (each) =>
  h("li",
    each.note && h("p", { dir: "auto" }, each.note),
    note(`${capital(each.kind)} by ${each.by}, ${ago(each.age_s)}.`,
      each.on_its_way_to[0] && ` On its way to ${each.on_its_way_to.join(", ")}.`,
      each.no_receipt_from[0] && ` No receipt came from ${each.no_receipt_from.join(", ")}.`));

function controls(node, { calls, latest }) {
  const unseen = calls.filter((each) => !each.own && !each.acknowledged_by.includes("you"));
  const acknowledge = async ({ words }) => {
    for (const { id } of unseen) await run("emergency.acknowledge", { id, note: id === unseen.at(-1).id ? words.trim() : "" });
  };
  const end = async () => {
    for (const { id, may_stand_down } of calls) await run("emergency.stand_down", { id, here_only: !may_stand_down });
  };
  const mayEnd = calls.every((each) => each.may_stand_down);
  return [
    unseen[0] && node.may("emergency.acknowledge")
      && form("I have seen this", acknowledge, field("A note for the caller and others", "words", { required: false })),
    actions(
      latest.own && link("Who has it", to("step", latest.id)),
      node.may("emergency.stand_down") && (mayEnd
        ? button("Stand down", end, { ask: "Tell everyone that no help is needed any more?" })
        : (!unseen[0] || !latest.from_contact)
          && button("Clear here", end, { ask: "Only the caller can stand this call down. Take it off this node, and tell nobody?" }))),
  ];
}
