// Text from a model only ever becomes a text node, through these functions or textContent.

export const byId = (id) => document.getElementById(id);

/** A child that is a string becomes text, never markup. */
export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** A row of cells. Each is isolated, so that right-to-left text cannot disturb its neighbours. */
export const row = (...cells) =>
  element("tr", ...cells.map((cell) => element("td", element("bdi", cell))));

/** A list item whose background shows `share`, from 0 to 1. */
export function bar(label, figure, share) {
  const item = element("li", element("bdi", label), element("span", figure));
  item.style.setProperty("--share", `${100 * Math.min(Math.max(share, 0), 1)}%`);
  return item;
}

// A browser's clock may tick only ten times in a millisecond.
export const formatTime = (ms) => (ms < 0.1 ? "< 0.1 ms" : `${ms.toFixed(ms < 100 ? 1 : 0)} ms`);

export const formatBytes = (bytes) =>
  bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
