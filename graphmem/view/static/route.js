// All that the page shows is named in its address, so that any view is a link.

export const route = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const query = (values) =>
  new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && value !== "")).toString();

export const href = (changes) => `#${query({ ...route(), ...changes })}`;

export function go(changes, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", href(changes));
  dispatchEvent(new Event("hashchange"));
}

/** A link's attributes. Its changes apply to the address as it is when followed, not when drawn. */
export function to(changes) {
  const refresh = (event) => event.currentTarget.setAttribute("href", href(changes));
  return { href: href(changes), onclick: refresh, onpointerdown: refresh, onfocus: refresh };
}

/** The changes that select a node, and perhaps a span of its payload. */
export const select = (id, span) => ({ id, span: span?.join("-"), raw: null, tab: null, page: null });
