// The nodes and edges of an exported file, as of any step.

export function graphAt(snapshot, at) {
  const past = at < snapshot.overview.last;
  const known = (id) => !past || Number(id.slice(1)) <= at;
  const events = snapshot.events
    .filter((event) => known(event.id))
    .map((event) =>
      event.superseded_by && !known(event.superseded_by) ? { ...event, status: "current", superseded_by: null } : event,
    );
  const states = past ? replayed(snapshot.pasts, at) : snapshot.states;
  const nodes = new Map([...events, ...states].map((node) => [node.id, node]));
  const edges = { out: new Map(), in: new Map() };
  for (const node of nodes.values()) {
    for (const edge of node.edges.filter((each) => nodes.has(each.target))) {
      for (const [index, id] of [[edges.out, edge.source], [edges.in, edge.target]]) {
        if (!index.has(id)) index.set(id, []);
        index.get(id).push(edge);
      }
    }
  }
  return {
    at,
    events,
    states,
    edges: (id, direction) => (edges[direction].get(id) ?? []).toSorted((a, b) => b.seq - a.seq),
    get(id) {
      if (nodes.has(id)) return nodes.get(id);
      throw new Error(`${id} is not in this file${past ? ` as of step ${at}` : ""}, which holds ${snapshot.overview.scope}.`);
    },
  };
}

function replayed(pasts, at) {
  const states = new Map();
  for (const past of pasts.filter((each) => each.seq <= at)) {
    for (const state of past.states) states.set(state.id, state);
    for (const id of past.gone) states.delete(id);
  }
  return [...states.values()];
}
