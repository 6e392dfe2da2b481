// A walk, drawn: nodes as cards, edges as curves with a label that opens the evidence.
import { failure, h, put, svg } from "./dom.js";
import { layOut } from "./layout.js";
import { badges, iconOf, isEvent, looks, typeOf } from "./marks.js";
import { go, route, select, to } from "./route.js";

const spanOf = (edge) => (edge.start == null ? undefined : `${edge.start}-${edge.end}`);

/** The changes that open what an edge points to. They name the root, so that the link is whole. */
const follow = (walk, edge) => ({ id: walk.root.id, raw: edge.target, span: spanOf(edge) });

/** Gives the element, and what to call once it is in the document, where its boxes can be measured. */
export function graph(walk) {
  const canvas = h(".canvas");
  const element = h(".graph", { role: "group", "aria-label": "Graph" }, canvas);

  async function change(id, action) {
    await Promise.resolve(action()).catch((error) => element.prepend(failure(error)));
    draw();
    const cards = [...canvas.querySelectorAll(".node")];
    const opened = walk.visible().edges.findLast((edge) => walk.near(edge) === id);
    cards.find((card) => opened && card.dataset.id === walk.far(opened))?.scrollIntoView({ block: "nearest", inline: "nearest" });
    const card = cards.find((each) => each.dataset.id === id);
    (card.querySelector("button") ?? card.querySelector("a")).focus({ preventScroll: true });
  }

  function toggle(node) {
    const attributes = (label, action) => ({ "aria-label": `${label} ${node.id}`, title: label, onclick: () => change(node.id, action) });
    if (walk.hasMore(node.id)) return h("button.toggle", attributes("Show more of", () => walk.open(node.id)), "…");
    if (node === walk.root || !node.onward) return null;
    if (walk.isOpen(node.id)) return h("button.toggle.open", attributes("Collapse", () => walk.close(node.id)), "−");
    return h("button.toggle", attributes("Expand", () => walk.open(node.id)), `+${node.onward}`);
  }

  function card(node) {
    const body = h(
      "a",
      { ...to({ id: walk.root.id, raw: node.id, span: null }), title: node.summary, ondblclick: () => go(select(node.id)) },
      h(".line", null, iconOf(node), h("span.aside.words", null, typeOf(node), isEvent(node) && ` ${node.id}`), badges(node)),
      h("b.words", null, isEvent(node) ? node.title : node.id),
      h(".summary", null, node.summary || "(empty)"),
    );
    return h(node === walk.root ? ".node.root" : ".node", looks(node), body, toggle(node));
  }

  function draw() {
    const { nodes, edges } = walk.visible();
    const boxes = new Map(nodes.map((node) => [node.id, { element: card(node) }]));
    const lines = edges.map((edge) => ({ edge, from: boxes.get(walk.near(edge)), to: boxes.get(walk.far(edge)), label: { element: label(walk, edge) } }));
    // Each node is followed by its own edges, so that Tab goes as the eye does.
    const all = [...boxes.values()].flatMap((box) => [box, ...lines.filter((line) => line.from === box).map((line) => line.label)]);
    put(canvas, all.map((box) => box.element));
    for (const box of all) Object.assign(box, { width: box.element.offsetWidth, height: box.element.offsetHeight });
    const size = layOut([...boxes.values()], lines);
    for (const box of all) Object.assign(box.element.style, { left: `${Math.round(box.x)}px`, top: `${Math.round(box.y - box.height / 2)}px` });
    Object.assign(canvas.style, { width: `${size.width}px`, height: `${size.height}px` });
    canvas.prepend(svg("svg", { ...size, class: "curves" }, lines.map((line) => curve(walk, line))));
    mark(element);
  }

  function begin() {
    draw();
    (canvas.querySelector(".edge.chosen") ?? canvas.querySelector(".root")).scrollIntoView({ block: "center", inline: "nearest" });
  }

  return { element, draw: begin };
}

function label(walk, edge) {
  const verb = [edge.verb, edge.argument].filter(Boolean).join(" ");
  const attributes = { ...to(follow(walk, edge)), ...pointing(edge), title: `${edge.source} ${verb} ${edge.target}${edge.quote ? `: ${edge.quote}` : ""}` };
  return h("a.edge", attributes, h("span", null, verb), edge.quote && h("q", null, edge.quote));
}

const pointing = (edge) => ({ "data-type": edge.echo ? "ECHO" : edge.type, "data-target": edge.target, "data-span": spanOf(edge) });

/** Edges meet a node at heights of their own, in the order in which they arrive. */
function port(box, neighbours, neighbour) {
  const place = neighbours.toSorted((a, b) => a.y - b.y).indexOf(neighbour);
  return box.y + (place - (neighbours.length - 1) / 2) * Math.min(9, (box.height - 16) / neighbours.length);
}

function curve(walk, { edge, from, via, to: end }) {
  const first = { x: from.x + from.width, y: port(from, from.after, via[0]) };
  const last = { x: end.x, y: port(end, end.before, via.at(-1)) };
  let at = first;
  let d = `M${at.x},${at.y}`;
  for (const { left, right, y } of [...via, { left: last.x - 5, right: last.x, y: last.y }]) {
    const middle = (at.x + left) / 2;
    d += `C${middle},${at.y} ${middle},${y} ${left},${y}H${right}`;
    at = { x: right, y };
  }
  const head = walk.direction === "out" ? `M${last.x},${last.y}l-6,-3.2v6.4Z` : `M${first.x},${first.y}l6,-3.2v6.4Z`;
  return svg("g", { ...pointing(edge), onclick: () => go(follow(walk, edge)) }, svg("path", { d, class: "reach" }), svg("path", { d }), svg("path", { d: head, class: "head" }));
}

/** Show which node and which edge the pane below is about. */
export function mark(within) {
  const { raw, span } = route();
  for (const each of within.querySelectorAll(".node")) each.classList.toggle("chosen", each.dataset.id === raw);
  for (const each of within.querySelectorAll("[data-target]")) {
    each.classList.toggle("chosen", Boolean(span) && each.dataset.target === raw && each.dataset.span === span);
  }
}
