// Asking the agent, and reading a plan before any of it runs.

import { h } from "../dom.js";
import { actions, button, draftBox, draftSent, facts, fold, go, labelled, link, list, note, notice, quoted, row, said, section, stateChip, submits, to } from "../parts.js";
import { THINKING_MS, call } from "../rpc.js";
import { actor, ago, capital, duration, term } from "../words.js";
import { openDraft } from "./editor.js";
import { costs, decisions, exactly, heldRow } from "./steps.js";

const DRAFT = "draft:request";

export async function ask(node) {
  const [held, jobs] = await Promise.all([node.read("step.held"), node.read("job.list", { limit: 20 })]);
  const onsubmit = submits(async ({ text, dry_run }, { elements }) => {
    const answer = await call("agent.ask", { text, dry_run: Boolean(dry_run) }, THINKING_MS, DRAFT);
    if (!dry_run && !["clarify", "refused"].includes(answer.status)) draftSent(DRAFT, elements.text, text);
    if (location.hash !== to("agent")) return "The agent has answered.";
    if (answer.draft) await openDraft(answer.draft);
    else if (jobs && answer.job) go("job", answer.job);
    else node.memo.answer = answer;
  });
  const jobRow = (each) => row({
    href: to("job", each.id),
    title: h("span.clip", each.objective),
    detail: h(".spread", `${capital(actor(each.actor))}, ${ago(each.age_s)}`, stateChip(each)),
  });
  return {
    title: "Agent",
    tools: node.may("agent.list") && link("All agents", to("agents")),
    body: [
      held?.[0] && section("Waiting for you", list(held.map(heldRow))),
      node.status?.model === null && notice("info", "spark", said("This node has no model yet. Get one with `waypost model pull`.")),
      h("form.card.stack", { onsubmit },
        labelled("What would you like done?",
          draftBox(DRAFT, { rows: 3, placeholder: "Tell Maya the north gate is open" })),
        actions(h("button.primary", "Ask"), h("button", { name: "dry_run", value: "yes" }, "Only show a plan")),
        h("p.note.while-busy", "Thinking. The first request also loads the model."),
        note("The model only proposes. What it may do without asking you is set by grants.")),
      node.memo.answer && quoted("spark", `${term(node.memo.answer.status)}. From a model's plan`, h("p.result", node.memo.answer.reply)),
      jobs && section("Lately", list(jobs.reverse().map(jobRow), "Nothing has been asked yet.")),
    ],
  };
}

export async function job(node, id) {
  const plan = await call("job.show", { id });
  const hasRun = (step) => step.state !== "planned";
  const traces = await Promise.all(plan.steps.map((step) => hasRun(step) && call("trace", { id: step.id })));
  const card = (step, index) => h("li.card.stack", { "data-key": step.id },
    h(".spread", h("h2", `Step ${index + 1} of ${plan.steps.length}`), stateChip(step)),
    exactly(step, plan.model, traces[index].receipt?.inputs.authors),
    step.result && h("p.result", { dir: "auto" }, step.result),
    facts({
      "Goes to": step.destinations?.join(", "),
      Cost: costs(step.cost),
      Undo: step.effect !== "read" && (step.undo ? "Possible" : "Not possible"),
    }),
    decisions(node, step),
    step.reason && note(said(step.reason)),
    hasRun(step) && !step.held && actions(link("Follow it", to("step", step.id))));
  const steer = (label, verb, options) => button(label, () => call(`job.${verb}`, { id }), options);
  return {
    title: "Plan",
    back: to("agent"),
    body: [
      h("blockquote", { dir: "auto" }, plan.objective),
      note(`${capital(actor(plan.actor))}, ${ago(plan.age_s)}.`, plan.expires_in_s && ` It lapses in ${duration(plan.expires_in_s)}.`),
      plan.reason && notice(plan.failure ? "warn" : "info", "alert", said(plan.reason)),
      plan.state === "proposed" && notice("info", "spark", "This is only a plan. Nothing was done."),
      h("ol.stack", plan.steps.map(card)),
      fold("Details",
        facts({ State: term(plan.state), Planner: plan.planner, Model: plan.model, "Estimated cost": costs(plan.cost), Id: h("code", id) }),
        actions(
          plan.state === "running" && steer("Pause", "pause"),
          plan.state === "paused" && steer("Resume", "resume"),
          plan.expires_in_s && steer("Cancel the job", "cancel", { kind: "danger", ask: "End this job, and undo what can be undone?" }))),
    ],
  };
}
