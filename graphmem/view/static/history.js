// The versions of a state or a result, each with how it differs from the one before.
import { empty, h } from "./dom.js";
import { pager } from "./pager.js";
import { nodeRow } from "./rows.js";

const SIGNS = { "+": ".added", "-": ".removed", "@": ".hunk" };

function changes({ before, lines, truncated }) {
  if (!lines.length) return h("p.hint", null, `The same as ${before}.`);
  return h(".diff", null, lines.map((line) => h(SIGNS[line[0]] ?? "", null, line)), truncated && h(".hunk", null, "… `graphmem diff` shows the rest"));
}

export async function versions(node) {
  let count = 0;
  const draw = (version) => (count++, h(".version", null, nodeRow(version), version.diff && changes(version.diff)));
  const list = await pager("history", { id: node.id }, draw);
  return count > 1 ? h(".sheet", null, list) : empty("One version", `${node.id} superseded nothing, and nothing has superseded it.`);
}
