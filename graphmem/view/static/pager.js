// A list that grows by one page at either end, on request.
import { failure, h, put } from "./dom.js";
import { ask } from "./source.js";

/** `draw(item, before)` gives an item's elements, and `nothing` is shown if there are no items at all. */
export async function pager(name, asked, draw, nothing) {
  const drawn = (items) => put(h(".page"), items.map((item, place) => draw(item, items[place - 1])));

  function button(side, cursor) {
    if (!cursor) return null;
    const element = h("button.more", { onclick: load }, side === "previous" ? "Show earlier" : "Show more");
    async function load() {
      element.disabled = true;
      const page = await ask(name, { ...asked, ...cursor }).catch((error) => element.replaceWith(failure(error)));
      if (!page) return;
      const [items, further] = [drawn(page.items), button(side, page[side])];
      const rows = [...items.querySelectorAll("a.row")];
      element.replaceWith(...(side === "previous" ? [further, items] : [items, further]).filter(Boolean));
      (rows.at(side === "previous" ? -1 : 0) ?? further)?.focus();
    }
    return element;
  }

  const page = await ask(name, asked);
  return [
    page.notices?.map((notice) => h("p.notice", null, notice)),
    button("previous", page.previous),
    drawn(page.items),
    !page.items.length && (page.next ? h("p.hint", null, "None so far, and there is more to look through.") : nothing),
    button("next", page.next),
  ];
}
