// Links, who was heard, what is in hand, and the node's alerts and clock.

import { h, svg } from "../dom.js";
import { actions, button, chip, fold, list, note, notice, row, said, section, stateChip, to } from "../parts.js";
import { call } from "../rpc.js";
import { ago, count, duration, hops } from "../words.js";

const MOST_NAMED = 10;
const MOST_STRANGERS = 40;
const FRESH_S = 1800;
const LABEL_LETTERS = 11;

export async function mesh(node) {
  const [status, clock, seen, carriers, notify] = await Promise.all([
    call("status"),
    ...["clock.show", "mesh.show", "mesh.carriers", "notify.status"].map((name) => node.read(name)),
  ]);
  const linkRow = (each) =>
    row({ key: each.url, title: h("code", each.url), detail: each.reason && said(each.reason), aside: stateChip(each) });
  const alertRow = ({ id, text, age_s }) => row({
    key: id, title: text, detail: ago(age_s), aside: button("Seen", () => call("notify.ack", { id }), { about: text }),
  });
  return {
    title: "Mesh",
    everyMs: 5000,
    body: [
      [status.disk_fault, status.alerts_warning].map((words) => words && notice("bad", "alert", said(words))),
      notify?.alerts[0] && section("Alerts", list(notify.alerts.map(alertRow))),
      seen && whoWasHeard(node.name, seen.neighbours, carriers),
      section("Links", list(status.links.map(linkRow), "No radio or other link is set up in config.toml.")),
      seen && inHand(seen),
      clock && section("Clock", h(".card.stack",
        h(".spread", h("strong", clock.local), clock.trusted ? chip("Trusted", "check", "good") : chip("Not trusted", "alert", "warn")),
        node.may("clock.set") && actions(button("Set it from this device", setClock)))),
    ],
  };
}

async function setClock() {
  const set = (confirm) => call("clock.set", { time: new Date().toISOString(), confirm });
  try {
    await set(false);
  } catch (refusal) {
    if (refusal.code !== "wild_date") throw refusal;
    if (!confirm(`${refusal.message}.\n\nIs this device's date right?`)) return "The clock is unchanged.";
    await set(true);
  }
  return "The clock is set.";
}

/** A contact's or guest's name, as the owner gave it. */
const trustedName = (neighbour) => neighbour.name ?? neighbour.guest;

function whoWasHeard(own, neighbours, carriers) {
  const heardRow = (title, each, ...more) => row({
    key: each.link + each.radio, title, detail: [`Heard ${hops(each.hops)}`, ...more].join(" · "), aside: ago(each.heard_s),
  });
  const knownRow = (each) => heardRow(trustedName(each), each, ...(each.name ? [] : ["guest"]));
  // A stranger can take anyone's name, so its id comes first.
  const strangerRow = (each) => heardRow([`Radio ${each.radio}`, each.calls_itself && [" “", h("bdi", each.calls_itself), "”"]], each);
  const carriedRow = (each) =>
    row({ title: each.to, detail: `${each.relay} took mail for them`, aside: ago(each.age_s) });
  const strangers = neighbours.filter((each) => !trustedName(each));
  const rows = [...neighbours.filter(trustedName).map(knownRow), ...carriers.map(carriedRow)];
  return section("Who was heard",
    (rows[0] || strangers[0]) && h("figure.card", picture(own, neighbours, carriers),
      h("figcaption.note", "The inner ring is in direct range, and a dotted line leads to someone heard through other radios. A small dot is a stranger's radio. A hollow mark was not heard in the last half hour. A dashed line is mail that a relay took.")),
    list(rows, strangers[0] ? "None of your contacts or guests has been heard." : "No radio has been heard since the node started."),
    strangers[0] && fold("Other radios", note("Anyone can give a radio any name."), list(strangers.map(strangerRow))));
}

const freshness = ({ heard_s }) => (heard_s < FRESH_S ? "fresh" : "faded");

/** Rings by hops. It is no map: a direction means nothing. */
function picture(own, neighbours, carriers) {
  const marks = new Map();
  const mark = (name, rest) => marks.has(name) || marks.size >= MOST_NAMED || marks.set(name, { ...rest, name });
  for (const each of neighbours.filter(trustedName)) mark(trustedName(each), each);
  for (const each of carriers) [each.relay, each.to].forEach((name) => mark(name, { hops: name === each.to ? 1 : 0 }));
  const placed = [...marks.values()].sort((a, b) => a.name.localeCompare(b.name));
  const spot = (turn, { hops }) => {
    const [angle, reach] = [2 * Math.PI * turn - 2.6, hops ? 1 : 0.62];
    return { x: 140 * reach * Math.cos(angle), y: 112 * reach * Math.sin(angle) };
  };
  placed.forEach((each, index) => Object.assign(each, spot(index / Math.max(3, placed.length), each)));
  // By id, so that they keep their places, and half a step round from the first named mark.
  const strangers = neighbours.filter((each) => !trustedName(each)).slice(0, MOST_STRANGERS)
    .sort((a, b) => a.radio.localeCompare(b.radio));
  const dot = (each, index) => {
    const { x, y } = spot((index + 0.5) / strangers.length, each);
    return svg("circle", { cx: x, cy: y, r: 2.5, opacity: 0.55, class: freshness(each) });
  };
  const centre = { x: 0, y: 0 };
  const line = (kind, a, b) => a && b && svg(`line.${kind}`, { x1: a.x, y1: a.y, x2: b.x, y2: b.y });
  const short = (name) => ([...name][LABEL_LETTERS] ? `${[...name].slice(0, LABEL_LETTERS - 1).join("")}…` : name);
  const drawn = ({ name, x, y, heard_s }) => [
    svg("circle", { cx: x, cy: y, r: 7, class: freshness({ heard_s }) }),
    svg("text", { x, y: y + (y < 0 ? -27 : 22) }, short(name)),
    svg("text.when", { x, y: y + (y < 0 ? -13 : 36) }, heard_s === undefined ? "not heard" : ago(heard_s)),
  ];
  return svg("svg.heard", { viewBox: "-160 -150 320 300", role: "img", "aria-label": "Who was heard, as listed below" },
    [0.62, 1].map((reach) => svg("ellipse", { rx: 140 * reach, ry: 112 * reach })),
    strangers.map(dot),
    placed.map((each) => each.heard_s !== undefined && line(each.hops ? "repeated" : "air", centre, each)),
    carriers.map((each) => [line("carried", centre, marks.get(each.relay)), line("carried", marks.get(each.relay), marks.get(each.to))]),
    svg("circle.own", { r: 10 }),
    svg("text", { y: 26 }, short(own)),
    placed.map(drawn));
}

function inHand({ waiting, custody }) {
  const own = (each) => row({ key: each.id + each.name, href: to("step", each.id), title: h("span.clip", each.summary), detail: said(each.reason) });
  const others = (each) => row({
    key: each.bundle,
    title: `From ${each.from}`,
    detail: `${count(each.size_bytes, "sealed byte")}, kept for ${duration(each.expires_in_s)} more`,
    aside: each.urgent && chip("Urgent", "alert", "bad"),
  });
  return [
    section("Sealed mail that waits", list(waiting.map(own), "None of yours.")),
    section("Carried for others", list(custody.map(others), "Nothing in custody."), custody[0] && note("This node cannot read it.")),
  ];
}
