// A layered drawing of an acyclic graph, from left to right, after Sugiyama.
// An edge's label is a box in a layer of its own, so that labels never cover each other or a node.

const GAP = { x: 18, y: 10 };
const SWEEPS = 12;

/**
 * Nodes are `{ width, height }`, and edges are `{ from, to, label }` with a label like a node.
 * Sets `x` and `y` (left and middle) on nodes and labels, and `via` on edges. Gives the drawing's size.
 */
export function layOut(nodes, edges) {
  const layers = layered(nodes, edges);
  untangle(layers);
  align(layers);
  const boxes = layers.flat();
  const top = Math.min(...boxes.map((box) => box.y - box.height / 2));
  let left = 0;
  for (const layer of layers) {
    const width = Math.max(...layer.map((box) => box.width));
    for (const box of layer) Object.assign(box, { x: left + (width - box.width) / 2, y: box.y - top, left, right: left + width });
    left += width + GAP.x * (1 + Math.min(layer.length - 1, 8) / 6);
  }
  return { width: Math.max(...boxes.map((box) => box.right)), height: Math.max(...boxes.map((box) => box.y + box.height / 2)) };
}

/** Each node goes as far right as its longest path, and a long edge gets a point in every layer it crosses. */
function layered(nodes, edges) {
  for (const node of nodes) Object.assign(node, { rank: 0, before: [], after: [] });
  for (let round = 0, moved = true; moved && round < nodes.length; round++) {
    moved = false;
    for (const { from, to } of edges) {
      if (to.rank < from.rank + 2) [to.rank, moved] = [from.rank + 2, true];
    }
  }
  const layers = [];
  const add = (box) => (layers[box.rank] ??= []).push(box);
  nodes.forEach(add);
  for (const edge of edges) {
    edge.via = [];
    for (let rank = edge.from.rank + 1; rank < edge.to.rank; rank++) {
      const box = edge.via.length ? { width: 0, height: 0 } : edge.label;
      edge.via.push(Object.assign(box, { rank, before: [], after: [] }));
      add(box);
    }
    [edge.from, ...edge.via, edge.to].reduce((near, far) => {
      near.after.push(far);
      far.before.push(near);
      return far;
    });
  }
  return layers;
}

const mean = (boxes, key) => boxes.reduce((sum, box) => sum + box[key], 0) / boxes.length;
const renumber = (layer) => layer.forEach((box, place) => (box.place = place));

/** How many edges on one side cross if `upper` lies above `lower`. */
const crossed = (upper, lower, side) =>
  upper[side].reduce((sum, one) => sum + lower[side].filter((other) => other.place < one.place).length, 0);

const crossings = (layers) =>
  layers.flatMap((layer) => layer.flatMap((upper, place) => layer.slice(place + 1).map((lower) => crossed(upper, lower, "after")))).reduce((a, b) => a + b, 0);

/** Sort each layer by where its neighbours lie, back and forth, and keep the order with fewest crossings. */
function untangle(layers) {
  layers.forEach(renumber);
  let best = { count: Infinity };
  for (let sweep = 0; sweep < SWEEPS && best.count; sweep++) {
    const side = sweep % 2 ? "after" : "before";
    for (const layer of sweep % 2 ? layers.toReversed() : layers) {
      for (const box of layer) box.pull = box[side].length ? mean(box[side], "place") : null;
      const pulled = layer.filter((box) => box.pull !== null).sort((a, b) => a.pull - b.pull);
      layer.forEach((box, place) => box.pull !== null && (layer[place] = pulled.shift()));
      renumber(layer);
    }
    layers.forEach(swapNeighbours);
    const count = crossings(layers);
    if (count < best.count) best = { count, order: layers.map((layer) => [...layer]) };
  }
  layers.splice(0, layers.length, ...best.order);
}

function swapNeighbours(layer) {
  const cost = (upper, lower) => crossed(upper, lower, "before") + crossed(upper, lower, "after");
  for (let place = 1; place < layer.length; place++) {
    const [upper, lower] = [layer[place - 1], layer[place]];
    if (cost(lower, upper) < cost(upper, lower)) [layer[place - 1], layer[place]] = [lower, upper];
  }
  renumber(layer);
}

/** Draw each box towards its neighbours' height, again and again. */
function align(layers) {
  for (const layer of layers) settle(layer, () => 0);
  for (let sweep = 0; sweep < 4 * SWEEPS; sweep++) {
    for (const layer of sweep % 2 ? layers.toReversed() : layers) {
      settle(layer, (box) => mean([...box.before, ...box.after], "y") || 0);
    }
  }
  // A label that is level with the node that it alone leads to reads as that node's caption.
  for (const layer of layers.filter((_, rank) => rank % 2)) settle(layer, (box) => (box.after[0].before.length > 1 ? box.y : box.after[0].y));
}

/** The heights closest to those wanted that keep the order and the gaps: boxes that collide move as a block. */
function settle(layer, wanted) {
  const blocks = [];
  let offset = 0;
  layer.forEach((box, place) => {
    if (place) offset += (layer[place - 1].height + box.height) / 2 + GAP.y;
    Object.assign(box, { offset, shift: wanted(box) - offset });
    let block = [box];
    while (blocks.length && mean(blocks.at(-1), "shift") > mean(block, "shift")) block = [...blocks.pop(), ...block];
    blocks.push(block);
  });
  for (const block of blocks) {
    const shift = mean(block, "shift");
    for (const box of block) box.y = box.offset + shift;
  }
}
