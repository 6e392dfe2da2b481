// Searching an exported file, which has no index and no ranking but the number of words found.

const MARGIN = 40;

export const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

/** The node as a hit for the pattern's first match. Spans count code points, as the log's do. */
export function hit(node, text, pattern) {
  const found = pattern.exec(text);
  if (!found?.[0]) return null;
  const start = [...text.slice(0, found.index)].length;
  const lead = Math.max(found.index - MARGIN, 0);
  return {
    ...node,
    snippet: (lead ? "…" : "") + text.slice(lead, found.index + 4 * MARGIN),
    match: found[0],
    span: node.kind === "state" ? null : [start, start + [...found[0]].length],
  };
}

export function regex(source) {
  const [, flags = "", rest] = /^(?:\(\?([is]+)\))?(.*)$/s.exec(source);
  return new RegExp(rest, `m${flags}`);
}

export function ranked(nodes, textOf, words) {
  const patterns = words.split(/\s+/).filter(Boolean).map((word) => new RegExp(escaped(word), "i"));
  const phrase = new RegExp(patterns.map((pattern) => pattern.source).join("\\s+"), "i");
  return nodes
    .map((node) => ({ node, found: [phrase, ...patterns].filter((pattern) => pattern.test(textOf(node))) }))
    .filter(({ found }) => found.length)
    .sort((a, b) => b.found.length - a.found.length || b.node.seq - a.node.seq)
    .map(({ node, found }) => hit(node, textOf(node), found[0]))
    .filter(Boolean);
}
