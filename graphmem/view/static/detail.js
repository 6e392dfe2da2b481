// The selected node: what it is, its graph or its history, and under those the raw evidence.
import { counted, empty, h, number, region } from "./dom.js";
import { graph, mark } from "./graph.js";
import { versions } from "./history.js";
import { badges, findingText, iconOf, isEvent, link, looks, typeOf } from "./marks.js";
import { pager } from "./pager.js";
import { rawText, reveal } from "./raw.js";
import { select, to } from "./route.js";
import { bySession, nodeRow } from "./rows.js";
import { ask } from "./source.js";
import { Walk } from "./walk.js";

const TABS = { evidence: "Evidence", impact: "Impact", history: "History" };

const head = region(h("header.subject"));
const stage = region(h(".stage"));
const pane = region(h("section.pane", { "aria-label": "Raw evidence" }));

export const detail = h(".detail", null, head.element, stage.element, pane.element);

export function showDetail({ id, at, raw, span, tab: wanted }) {
  const tab = Object.hasOwn(TABS, wanted) ? wanted : "evidence";
  let asked, draw;
  const subject = () => (asked ??= ask("node", { id }));
  // The heading alone reports a node that cannot be had.
  const about = (make) => () => subject().then(make, () => null);

  head.show([id, at, tab], async () => heading(await subject(), tab));
  stage.show([id, at, tab], about(async (node) => {
    if (node.kind === "entity") return entityTimeline(node);
    if (tab === "history") return versions(node);
    const walk = await new Walk(node, tab === "impact" ? "in" : "out").begin();
    if (!walk.visible().edges.length) return unconnected(node, tab);
    const drawing = graph(walk);
    draw = drawing.draw;
    return drawing.element;
  }), () => {
    draw?.();
    reveal(pane.element);
  });
  pane.show([id, at, raw, span], about(async (node) => {
    if (raw && raw !== node.id) return inspected(await ask("node", { id: raw }), span, true);
    if (isEvent(node)) return inspected(node, span, false);
    return h("p.hint", null, node.kind === "entity" ? "Select an entry to see it in the raw output." : "Select an edge to see the words that it rests on. + opens one step more.");
  }), () => reveal(pane.element));
  mark(stage.element);
}

function heading(node, tab) {
  const entity = node.kind === "entity";
  const time = node.time && new Date(node.time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
  return [
    h(
      ".line.facts",
      looks(node),
      iconOf(node),
      h("span.type", null, typeOf(node)),
      !entity && [
        h("b.id", null, node.id),
        badges(node),
        h("a", { ...to({ list: null, q: null, kind: null, tool: null, session: node.session, from: Math.max(node.seq - 8, 1) }), title: "Show in the timeline" }, `${node.session}, step ${number(node.seq)}`),
        time && h("span", null, time),
      ],
    ),
    h("h1", null, node.kind.startsWith("tool_") ? [node.title, " ", h("span.data", null, node.summary)] : node.summary || typeOf(node)),
    particulars(node),
    !entity && h("nav.tabs", null, Object.entries(TABS).map(([name, label]) => h("a", { ...to({ id: node.id, tab: name }), "data-tab": name, "aria-current": name === tab && "page" }, label))),
  ];
}

function particulars(node) {
  const fields = Object.entries(node.fields ?? {});
  return h(
    ".particulars",
    null,
    node.cause && h("p.notice.warn", null, `Stale: ${node.cause.text}. `, node.cause.path.map((id, place) => [place > 0 && " → ", link(id)]), node.cause.by && [" · ", h("a", to({ ...select(node.cause.by), tab: node.cause.reason === "thing_changed" ? null : "history" }), "See the change")]),
    node.superseded_by && h("p.notice", null, "Superseded by ", link(node.superseded_by), "."),
    node.findings?.map((finding) => h(finding.by ? "p.notice.warn" : "p.notice.bad", null, findingText(finding, link))),
    node.outside > 0 && h("p.notice", null, `${counted(node.outside, "edge")} from here to what this file does not hold.`),
    node.content && h("p.prose", null, node.content),
    node.purpose && h("p.prose", null, h("span.aside", null, "Purpose: "), node.purpose),
    (node.entities?.length > 0 || fields.length > 0) && h(
      ".chips",
      null,
      node.entities.map((name) => h("a.chip", { ...to(select(`entity:${name}`)), title: `The timeline of ${name}` }, name)),
      fields.map(([name, value]) => h("span.field", { title: value }, `${name}: ${value}`)),
    ),
  );
}

async function inspected(node, span, other) {
  return [
    h(
      ".line.bar",
      looks(node),
      iconOf(node),
      h("b", null, isEvent(node) ? node.title : node.id),
      h("span.aside.words", null, typeOf(node), isEvent(node) && ` ${node.id} · ${counted(node.size, "byte")}`, span && ` · span ${span.replace("-", "–")}`),
      other && [badges(node), h("a.button", to(select(node.id)), "Go to")],
    ),
    isEvent(node) ? await rawText(node.id, span) : h(".sheet", null, h("p.prose", null, node.summary), particulars(node)),
  ];
}

async function entityTimeline(node) {
  const draw = (entry) => nodeRow(entry, { id: node.id, raw: entry.id });
  return h(".sheet", null, await pager("entity", { id: node.id }, bySession(draw), empty("No mention", "Nothing here names it.")));
}

function unconnected(node, tab) {
  if (tab === "impact") return h("p.hint", null, `Nothing rests on ${node.id} so far.`);
  const why = { state: "This state cites nothing here, and derives from nothing.", tool_call: "No value in this call was traced to an earlier event." };
  return h("p.hint", null, why[node.kind] ?? "This event rests on nothing earlier.", " ", h("a", to({ tab: "impact" }), "See what rests on it"), ".");
}
