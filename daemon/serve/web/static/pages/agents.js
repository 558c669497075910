// The agents on this node, their instances, and what each has run and kept.

import { h } from "../dom.js";
import { actions, button, chip, facts, field, fold, form, go, labelled, link, list, note, notice, quoted, row, said, section, stateChip, to } from "../parts.js";
import { call } from "../rpc.js";
import { ago, size, term } from "../words.js";

const RUNS_SHOWN = 20;
const ROWS_SHOWN = 200;
const SHOWN_BYTES = 256 << 10;

export async function everyone() {
  const [agents, instances] = await Promise.all([call("agent.list"), call("instance.list")]);
  const instanceRow = (each) => row({
    href: to("instance", each.id),
    title: each.name,
    detail: `${each.agent} ${each.version}` + (each.for === "owner" ? "" : `, for ${each.for}`),
  });
  const agentRow = (each) => row({
    href: to("package", each.name),
    title: [each.title, " ", each.draft && chip("Draft", "clock")],
    detail: each.description,
  });
  return {
    title: "Agents",
    back: to("agent"),
    body: [
      section("At work", list(instances.map(instanceRow), "None yet. An agent's first run sets it to work.")),
      section("On this node", list(agents.map(agentRow)), note(said("Add another with `waypost agent import`."))),
    ],
  };
}

export async function agent(node, name) {
  const shown = await call("agent.show", { agent: name });
  return {
    title: shown.title,
    back: to("agents"),
    body: [
      h("p.lead", { dir: "auto" }, shown.description),
      [...shown.cannot_run, ...shown.caveats].map((text) => notice("warn", "alert", said(text))),
      !shown.cannot_run[0] && runForm(name, shown),
      section("About", h(".card", facts({
        Name: h("code", shown.name),
        Version: shown.version,
        "Asks for": outside(shown.actions).join(", ") || "Nothing outside its workspace",
      }))),
    ],
  };
}

const outside = (names) => names.filter((name) => !name.startsWith("workspace.")).map((name) => (name === "*" ? "whatever it is granted" : name));

/** An input that is left empty keeps its stored value or its default. */
function runForm(agent, { input: schema, values, locked }) {
  const open = Object.entries(schema.properties).filter(([name, part]) => !locked.includes(name) && !part.writeOnly && part.format !== "password");
  const input = ([name, part]) => {
    const usual = values[name] ?? part.default;
    const required = usual === undefined && Boolean(schema.required?.includes(name));
    return field(term(name), `input.${name}`, { required, placeholder: usual === undefined ? part.description : String(usual) });
  };
  const start = async ({ text, ...typed }) => {
    const given = Object.entries(typed).filter(([, value]) => value).map(([name, value]) => [name.slice("input.".length), value]);
    go("run", (await call("run.start", { agent, text, input: Object.fromEntries(given) })).id);
  };
  return h(".card", form("Run", start, labelled("Request, if it takes one", h("textarea", { name: "text", rows: 2 })), open.map(input)));
}

export async function instance(node, id) {
  const [shown, runs, entries, artifacts] = await Promise.all([
    call("instance.show", { instance: id }),
    call("run.list", { instance: id, limit: RUNS_SHOWN }),
    call("instance.files", { instance: id }),
    call("artifact.list"),
  ]);
  const latest = new Map(artifacts.filter((each) => each.instance_id === shown.id).map((each) => [each.name, each]));
  const files = entries.filter((each) => each.kind === "file");
  const lacking = outside(shown.actions.filter((name) => name !== "*" && !shown.grants.some((each) => each.action === name)));
  const runRow = (each) => row({
    href: to("run", each.id),
    title: h("span.clip", each.request),
    detail: h(".spread", ago(each.age_s), stateChip(each)),
  });
  const artifactRow = (each) => row({ href: to("artifact", each.id), title: each.name, detail: `Version ${each.version}, ${size(each.size_bytes)}` });
  return {
    title: shown.name,
    back: to("agents"),
    body: [
      lacking[0] && notice("info", "key", h("p", "It asks for more than it is granted. To allow that, run on the node:"),
        lacking.map((name) => h("p", h("code", `waypost grant ${name} --who agent:${shown.handle}`)))),
      runForm(shown.id, shown),
      latest.size > 0 && section("Artifacts", list([...latest.values()].map(artifactRow))),
      section("Runs", list(runs.reverse().map(runRow), "It has not run yet.")),
      files[0] && section("Files", list(files.slice(-ROWS_SHOWN).map((each) => row({ key: each.name, title: each.name, detail: size(each.size_bytes) })))),
      fold("Details", facts({
        Agent: h("a", { href: to("package", shown.agent) }, `${shown.agent} ${shown.version}`),
        ...(shown.later && { "Later version": shown.later }),
        For: shown.for === "owner" ? "You" : shown.for,
        Notes: String(entries.filter((each) => each.kind === "note").length),
        Workspace: `${size(shown.used_bytes)} of ${size(shown.cap_bytes)}`,
        Granted: shown.grants.map((each) => each.action).join(", ") || "Nothing",
      })),
    ],
  };
}

export async function run(node, id) {
  const shown = await call("run.show", { id });
  const values = (given) => facts(Object.fromEntries(Object.entries(given).map(([name, value]) =>
    [term(name), typeof value === "string" ? value : JSON.stringify(value)])));
  const isOver = ["done", "failed"].includes(shown.state);
  return {
    title: "Run",
    back: to("instance", shown.instance_id),
    body: [
      h("blockquote", { dir: "auto" }, shown.request),
      h(".spread", note(`${shown.instance}, ${ago(shown.age_s)}`), stateChip(shown)),
      shown.reason && notice(shown.state === "failed" ? "warn" : "info", "alert", said(shown.reason)),
      shown.output && quoted("spark", shown.output_valid ? "Filled in by a model" : "Filled in by a model, and not valid", values(shown.output)),
      !shown.output && shown.state === "done" && quoted("spark", "The agent's reply", outline(shown.reply)),
      shown.log[0] && section("Log", list(shown.log.map((line, key) => row({ key, title: line.message, detail: line.level })))),
      Object.keys(shown.input)[0] && fold("Input", values(shown.input)),
      actions(
        link(shown.state === "held" ? "See what it waits for" : "See its steps", to("job", id), shown.state === "held" && "primary"),
        !isOver && button("Cancel the run", () => call("job.cancel", { id }), { kind: "danger", ask: "End this run, and undo what can be undone?" })),
    ],
  };
}

/** Only the headings of a digest are set apart. All of it stays text. */
const outline = (text) => h(".stack", text.trim().split(/^## (.*)\n/m).map((part, index) =>
  (index % 2 ? h("h2", part) : part.trim() && h("p.result", { dir: "auto" }, part.trim()))));

export async function artifact(node, id) {
  // A version never changes, so it is fetched once.
  node.memo.artifact ??= await call("artifact.get", { id: Number(id) });
  const shown = node.memo.artifact;
  const bytes = Uint8Array.from(atob(shown.content), (letter) => letter.charCodeAt(0));
  const versions = (await call("artifact.list")).filter((each) => each.instance_id === shown.instance_id && each.name === shown.name);
  const save = () => {
    const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
    h("a", { href, download: shown.name }).click();
    URL.revokeObjectURL(href);
  };
  const isTable = shown.name.toLowerCase().endsWith(".csv");
  const text = new TextDecoder().decode(isTable ? bytes : bytes.subarray(0, SHOWN_BYTES));
  const versionRow = (each) => row({
    href: to("artifact", each.id),
    title: `Version ${each.version}`,
    detail: new Date(each.time * 1000).toLocaleString([], { timeZoneName: "short" }),
    current: each.version === shown.version,
  });
  return {
    title: shown.name,
    back: to("instance", shown.instance_id),
    tools: button("Download", save),
    body: [
      quoted("spark", `Kept by an agent. Version ${shown.version}`, isTable ? records(text) : outline(text)),
      !isTable && bytes.length > SHOWN_BYTES && note("This is only its start. Download it for the rest."),
      versions[1] && section("Versions", list(versions.slice(-RUNS_SHOWN).reverse().map(versionRow))),
    ],
  };
}

/** A card for each row, newest first, since a phone has no room for a table. */
function records(text) {
  const lines = text.match(/(?:"[^"]*"|[^"\r\n])+/g) ?? [];
  const cells = (line) => [...line.matchAll(/(?:^|,)(?:"((?:[^"]|"")*)"|([^,]*))/g)].map(([, inner, bare]) => bare ?? inner.replaceAll('""', '"'));
  const names = cells(lines[0] ?? "").map(term);
  const card = (line) => h("li.padded", facts(Object.fromEntries(cells(line).map((cell, index) => [names[index], cell]))));
  return [
    list(lines.slice(1).slice(-ROWS_SHOWN).reverse().map(card), "It has no rows."),
    lines.length > ROWS_SHOWN + 1 && note(`These are the latest ${ROWS_SHOWN}. Download it for the rest.`),
  ];
}
