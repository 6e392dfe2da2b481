// The server's answers, given from the snapshot in an exported file.
import { graphAt } from "./snapshot_graph.js";
import { escaped, hit, ranked, regex } from "./snapshot_search.js";

const PAGE = 60;
const LINKS = 12;
const TEXT_PAGE = 16000;
const LEAD = 4000;

function paged(items, { offset = 0 }, size = PAGE) {
  const end = offset + size;
  return { items: items.slice(offset, end), next: items.length > end ? { offset: end } : null };
}

/** A list in log order, from `first` on or else back from `last`. */
function around(items, { first, last }) {
  const upTo = (seq) => items.filter((item) => item.seq <= seq).length;
  const end = first ? upTo(first - 1) + PAGE : upTo(last ?? Infinity);
  const start = Math.max(end - PAGE, 0);
  return {
    items: items.slice(start, end),
    previous: start ? { first: null, last: items[start - 1].seq } : null,
    next: first && items[end] ? { first: items[end].seq } : null,
  };
}

const passing = (nodes, { session, kind, tool, status }) =>
  nodes.filter((node) =>
    [[session, node.session], [kind, node.kind], [tool, node.title], [status, node.status]].every(
      ([wanted, value]) => !wanted || wanted === value,
    ),
  );

export function answerer(snapshot) {
  let graph;
  let opened;
  const textOf = (node) =>
    node.kind === "state" ? [node.summary, node.content, node.purpose].filter(Boolean).join("\n") : snapshot.texts[node.id];
  const content = () => [...graph.events.filter((event) => event.kind !== "state_delta"), ...graph.states];
  const begun = (groups) => groups.filter((group) => group.seq <= graph.at);

  const answers = {
    overview: () => ({ ...snapshot.overview, stale: passing(graph.states, { status: "stale" }).length }),
    steps: (asked) => around(passing(graph.events, asked), asked),
    sessions: (asked) => paged(begun(snapshot.sessions).reverse(), asked),
    states: (asked) => paged(passing(graph.states, asked).reverse(), asked),
    findings: (asked) => paged(passing(graph.events, asked).filter((event) => event.findings.length).reverse(), asked),
    search: (asked) => paged(ranked(passing(content(), asked), textOf, asked.q), asked),

    requests(asked) {
      const then = (request) => (request.last_seq > graph.at ? { ...request, outcome: "", calls: null } : request);
      return around(passing(begun(snapshot.requests), asked).map(then), asked);
    },

    grep(asked) {
      const pattern = regex(asked.q);
      return paged(passing(graph.events, asked).map((event) => hit(event, textOf(event), pattern)).filter(Boolean), asked);
    },

    node: ({ id }) =>
      id.startsWith("entity:") ? { id, kind: "entity", summary: id.slice(7) } : graph.get(id.replace(/^req(?=\d+$)/, "e")),

    entity({ id, ...asked }) {
      const pattern = new RegExp(`(?<!\\w)${escaped(id.slice(7))}(?!\\w)`);
      const hits = content().map((node) => hit(node, textOf(node), pattern)).filter(Boolean);
      return around(hits.sort((a, b) => a.seq - b.seq), asked);
    },

    links({ id, direction, ...asked }) {
      const page = paged(graph.edges(id, direction), asked, LINKS);
      const ends = page.items.map((edge) => graph.get(direction === "out" ? edge.target : edge.source));
      return { ...page, nodes: ends.map((node) => ({ ...node, onward: graph.edges(node.id, direction).length })) };
    },

    history({ id, ...asked }) {
      const supersessions = (each, direction) => graph.edges(each, direction).filter((edge) => edge.type === "SUPERSEDES");
      const chain = new Set([id]);
      for (const each of chain) {
        for (const edge of [...supersessions(each, "in"), ...supersessions(each, "out")]) chain.add(edge.source).add(edge.target);
      }
      const versions = [...chain].map((each) => ({ ...graph.get(each), diff: supersessions(each, "out")[0]?.diff }));
      return paged(versions.sort((a, b) => b.seq - a.seq), asked, 10);
    },

    text({ id, around: near = 0, start }) {
      if (opened?.id !== graph.get(id).id) {
        const text = snapshot.texts[id];
        opened = { id, points: /[\ud800-\udbff]/.test(text) ? [...text] : text };
      }
      const { points } = opened;
      const slice = (from, to) => (Array.isArray(points) ? points.slice(from, to).join("") : points.slice(from, to));
      if (start == null) {
        start = Math.max(Math.min(near, points.length) - LEAD, 0);
        if (start) start += points.slice(start, near).indexOf("\n") + 1;
      }
      const line = slice(0, start).split("\n").length;
      const binary = snapshot.binary.includes(id);
      return { text: slice(start, start + TEXT_PAGE), start, length: points.length, line, binary, page: TEXT_PAGE };
    },

    context({ session, budget }) {
      const wanted = session ?? snapshot.contexts.at(-1)?.session;
      const held = snapshot.contexts.filter((each) => each.session === wanted);
      if (!held.length || graph.at < snapshot.overview.last) {
        throw new Error("This file holds no context for that session and step. `graphmem view` shows any.");
      }
      return held.findLast((each) => each.budget <= budget) ?? held[0];
    },
  };

  return (name, { at, ...asked }) => {
    const step = at && !snapshot.overview.timeless ? Number(at) : Infinity;
    if (graph?.at !== step) graph = graphAt(snapshot, step);
    return answers[name](asked);
  };
}
