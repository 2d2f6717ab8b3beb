/** @typedef {string | HTMLElement} Place An element, or a selector for it. */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @type {(place: Place) => HTMLElement} */
export function find(place) {
  const found = typeof place === "string" ? document.querySelector(place) : place;
  if (!(found instanceof HTMLElement)) throw new Error(`the page has no element ${place}`);
  return found;
}

/**
 * Leaves unchanged text alone, so that polling keeps a selection and repeats no announcement.
 * @type {(node: Node, text: string) => void}
 */
export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}
