// The lists at the side: the timeline at three scales, states, the audit and search hits.
import { empty, h, number, put, region } from "./dom.js";
import { pager } from "./pager.js";
import { go, route, to } from "./route.js";
import { bySession, nodeRow, requestRow, sessionRow, stepRow } from "./rows.js";

const row = (node) => nodeRow(node);
const LISTS = {
  sessions: { label: "Sessions", filters: [], draw: sessionRow, none: ["No sessions", "A file that holds a trace has none."] },
  requests: { label: "Requests", filters: ["session"], draw: bySession(requestRow), none: ["No requests", "A person’s message begins one."] },
  steps: { label: "Steps", filters: ["session", "kind", "tool"], draw: bySession(stepRow), none: ["No steps", "Nothing was logged that fits."] },
  states: { label: "States", filters: ["session", "status"], draw: row, none: ["No states", "An agent writes them with session.update or the memory tools. Calls are traced without them."] },
  stale: { label: "Stale", filters: ["session"], draw: row, name: "states", fixed: { status: "stale" }, none: ["Nothing is stale", "Every state stands on its evidence. Move the slider back to see earlier steps."] },
  findings: { label: "Audit", filters: ["session", "tool"], draw: row, none: ["No findings", "No call used a value that had no source, or only a superseded one."] },
};
const SEARCH = { filters: ["session", "kind", "tool"], draw: row, none: ["No match", "Try other words, fewer filters, or switch .* on or off."] };
const CHOICES = {
  kind: { "": "Any kind", message: "Messages", reasoning: "Reasoning", tool_call: "Calls", tool_result: "Results", state_delta: "Deltas" },
  status: { "": "Any status", current: "Current", stale: "Stale", superseded: "Superseded" },
};

export const LIST_NAMES = Object.keys(LISTS);
export const showList = (list) => ({ list, q: null, from: null });

function control(name) {
  const attributes = { name, "aria-label": `Filter by ${name}`, onchange: (event) => go({ [name]: event.target.value.trim(), from: null }) };
  if (!CHOICES[name]) return h("input", { ...attributes, type: "search", placeholder: `Any ${name}`, spellcheck: "false", oninput: (event) => event.target.value || go({ [name]: null }) });
  return h("select", attributes, Object.entries(CHOICES[name]).map(([value, label]) => h("option", { value }, label)));
}

const stale = h("span.count");
const tabs = LIST_NAMES.map((name) => h("a", { ...to(showList(name)), "data-list": name }, LISTS[name].label, name === "stale" && stale));
const controls = ["session", "kind", "tool", "status"].map(control);
const rows = region(h(".rows", { tabindex: "-1" }));

export const side = h("aside", { "aria-label": "Lists" }, h("nav.tabs", null, tabs), h(".filters", null, controls), rows.element);

export const showStale = (count) => put(stale, count > 0 && number(count));

export function showSide(now) {
  const chosen = LIST_NAMES.includes(now.list) ? now.list : "steps";
  const list = now.q ? SEARCH : LISTS[chosen];
  const name = now.q ? (now.regex ? "grep" : "search") : (list.name ?? chosen);
  for (const tab of tabs) tab.ariaCurrent = !now.q && tab.dataset.list === chosen ? "page" : null;
  for (const each of controls) {
    each.hidden = !list.filters.includes(each.name);
    if (each !== document.activeElement) each.value = now[each.name] ?? "";
  }
  const asked = { ...Object.fromEntries(list.filters.map((filter) => [filter, now[filter]])), ...list.fixed };
  if (now.q) asked.q = now.q;
  if (name === "steps" && now.from) asked.first = Number(now.from);
  const atEnd = name === "requests" || (name === "steps" && !now.from);
  rows.show([name, asked, now.at], () => pager(name, asked, list.draw, empty(...list.none)), () => {
    rows.element.scrollTop = atEnd ? rows.element.scrollHeight : 0;
    markSelected()?.scrollIntoView({ block: "nearest" });
  });
  markSelected();
}

function markSelected() {
  const { id } = route();
  for (const each of side.querySelectorAll("a.row")) each.ariaCurrent = id && each.dataset.id === id ? "true" : null;
  return side.querySelector("a.row[aria-current]");
}
