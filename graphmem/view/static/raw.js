// An event's payload, a page at a time, with a span highlighted.
import { empty, h, number, region } from "./dom.js";
import { ask } from "./source.js";

/** Gives the element, once the first page is in it. */
export async function rawText(id, span) {
  const [from, to] = /^\d+-\d+$/.test(span ?? "") ? span.split("-").map(Number) : [0, 0];
  const pane = region(h(".payload"));
  const turn = (start) => pane.show(start, () => load(start), () => reveal(pane.element));

  async function load(start) {
    const page = await ask("text", { id, around: from, start });
    if (!page.length) return empty("Empty", "This event has no text.");
    // Spans count code points, which JavaScript's own indices do not.
    const points = [...page.text];
    const cut = (a, b) => points.slice(Math.max(a - page.start, 0), Math.max(b - page.start, 0)).join("");
    const end = page.start + points.length;
    const step = (label, target, enabled) => h("button", { onclick: () => turn(target), disabled: !enabled }, label);
    return [
      h(".lines", { tabindex: "0", role: "region", "aria-label": `Payload of ${id}` }, lines([cut(0, from), cut(from, to), cut(to, end)], page.line)),
      points.length < page.length && h(
        ".turner",
        null,
        h("span.words", null, `${page.binary ? "Bytes" : "Characters"} ${number(page.start)}–${number(end)} of ${number(page.length)}`),
        step("Start", 0, page.start > 0),
        step("Previous", Math.max(page.start - page.page, 0), page.start > 0),
        step("Next", end, end < page.length),
        step("End", page.length - page.page, end < page.length),
      ),
    ];
  }

  await turn(null);
  return pane.element;
}

function lines(parts, first) {
  const rows = [[]];
  parts.forEach((part, which) =>
    part.split("\n").forEach((piece, place) => {
      if (place) rows.push([]);
      if (piece) rows.at(-1).push(which === 1 ? h("mark", null, piece) : piece);
    }),
  );
  if (rows.length > 1 && !rows.at(-1).length) rows.pop();
  return rows.map((row, place) => h("", { "data-line": first + place }, row));
}

/** Scroll the highlight into view, and nothing around the pane. */
export function reveal(within) {
  const [pane, mark] = [within.querySelector(".lines"), within.querySelector(".lines mark")];
  if (mark) pane.scrollTop += mark.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 2.5;
}
