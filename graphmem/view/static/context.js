// What a model would be shown, at a budget.
import { counted, empty, h, number, region } from "./dom.js";
import { link } from "./marks.js";
import { go } from "./route.js";
import { escaped } from "./snapshot_search.js";
import { ask } from "./source.js";

const BUDGETS = [250, 500, 1000, 2000, 4000, 8000];

const field = (name, attributes) => h("input", { name, ...attributes, onchange: (event) => go({ [name]: event.target.value }) });
const budget = field("budget", { type: "number", min: 1, step: "any" });
const session = field("session", { placeholder: "the one that wrote last", spellcheck: "false" });
const answer = region(h(""));

export const contextPage = h(
  ".sheet.wide",
  null,
  h("h1", null, "What the model would see"),
  h("p.lead", null, "A session’s context before anything is disclosed, as of the step on the slider."),
  h(".form", null, h("label", null, "Session", session), h("label", null, "Budget in tokens", budget), h(".presets", null, BUDGETS.map((each) => h("button", { onclick: () => go({ budget: each }) }, number(each))))),
  answer.element,
);

export function showContext(now) {
  const asked = { session: now.session, budget: Number(now.budget ?? 2000) };
  budget.value = asked.budget;
  session.value = now.session ?? "";
  answer.show([asked, now.at], async () => {
    const context = await ask("context", asked);
    const leftOut = context.left_out.length ? ` · ${counted(context.left_out.length, "node")} left out` : "";
    return [
      h(".line.usage", null, h("progress", { max: context.budget, value: context.tokens }), `${number(context.tokens)} of ${counted(context.budget, "token")} · ${context.session}${leftOut}`),
      context.text ? h("pre.context", null, linked(context.text, context.ids)) : empty("Nothing", "Nothing fits in this budget."),
    ];
  });
}

function linked(text, ids) {
  if (!ids.length) return text;
  const parts = text.split(new RegExp(`(?<![\\w-])(${ids.map(escaped).join("|")})(?![\\w-])`));
  return parts.map((part, place) => (place % 2 ? link(part) : part));
}
