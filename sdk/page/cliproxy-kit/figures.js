import { element, find, write } from "./dom.js";
import { format } from "./format.js";

/**
 * A row of headline figures. Gives the function that shows `[label, value]` pairs.
 * @param {import("./dom.js").Place} place
 */
export function figures(place) {
  const list = find(place).appendChild(element("dl", { className: "figures" }));
  return (/** @type {[string, unknown][]} */ pairs) => {
    while (list.children.length > pairs.length) list.lastChild?.remove();
    pairs.forEach(([label, value], at) => {
      const card =
        list.children[at] ?? list.appendChild(element("div", { className: "card" }, element("dt"), element("dd")));
      write(card.children[0], label);
      write(card.children[1], format.value(value));
    });
  };
}
