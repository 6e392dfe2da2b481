// Puts the parts together, and shows what the address names.
import { bottom, showOverview, showTop, top } from "./bars.js";
import { contextPage, showContext } from "./context.js";
import { cypherPage, showCypher } from "./cypher.js";
import { detail, showDetail } from "./detail.js";
import { empty, failure, h, put } from "./dom.js";
import { help, onKey } from "./keys.js";
import { route } from "./route.js";
import { showSide, showStale, side } from "./side.js";
import { ask, exported } from "./source.js";

const main = h("main");
let overview;

/** A narrow screen has room for the list or for the node, not both. */
const turnTo = (part) => (document.body.dataset.side = part);
const back = h("button.back", { onclick: () => turnTo("list") }, "← List");

function display(element) {
  if (main.lastChild !== element) put(main, back, element);
}

async function show() {
  const now = route();
  showTop(now);
  showSide(now);
  if (!overview || overview.at !== now.at) overview = { at: now.at, answer: ask("overview") };
  const asked = overview;
  const facts = await asked.answer.catch((error) => asked === overview && display(failure(error)));
  if (!facts || asked !== overview) return;
  showOverview(facts, now.at);
  showStale(facts.stale);
  const id = now.id ?? facts.focus;
  if (now.page === "context") {
    display(contextPage);
    showContext(now);
  } else if (now.page === "cypher" && !exported) {
    display(cypherPage);
    showCypher();
  } else if (id) {
    display(detail);
    showDetail({ ...now, id });
  } else {
    display(empty("This memory is empty", "Run ", h("code", null, "graphmem demo"), " or ", h("code", null, "graphmem import FILE"), ", and reload. For another memory, give --store or --namespace."));
  }
}

document.body.append(top, side, main, bottom, help);
turnTo(route().id || route().page ? "main" : "list");
addEventListener("click", ({ target }) => {
  if (target.closest("aside a.row[data-id], nav.pages a")) turnTo("main");
  if (target.closest(".facts a")) turnTo("list");
}, true);
addEventListener("keydown", onKey);
addEventListener("hashchange", show);
show();
