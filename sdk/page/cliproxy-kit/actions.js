// Loading data, changing it, and showing what went wrong.
import { element, write } from "./dom.js";
import { own } from "./texts.js";

/** @type {Set<() => Promise<void>>} */
const loads = new Set();
export const reload = () => Promise.all([...loads].map((load) => load()));

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : `${error}`);

/**
 * An error box under the page's heading. Gives the function that fills it, or hides it when given nothing.
 * @param {HTMLElement[]} buttons
 */
function banner(...buttons) {
  const message = element("span");
  const box = element("div", { className: "error", role: "alert", hidden: true }, message, ...buttons);
  const heading = document.querySelector("header, h1");
  if (heading) heading.after(box);
  else document.body.prepend(box);
  return (text = "") => {
    box.hidden = !text;
    write(message, text);
    return box;
  };
}

/**
 * Runs `load` now, after each action, and `seconds` after its last run while the page is in view.
 * With no `seconds` there is no timer.
 * @param {() => unknown} load
 * @param {number} [seconds]
 */
export function poll(load, seconds) {
  const show = banner(element("button", { type: "button", onclick: () => run() }, own("retry")));
  let last = Promise.resolve();
  // In a row, so that an old answer never replaces a newer one.
  const run = () => (last = last.then(load).then(() => void show(), (error) => void show(messageOf(error))));
  const tick = async () => {
    await run();
    if (seconds) setTimeout(whenVisible, seconds * 1000);
  };
  const whenVisible = () =>
    document.hidden ? document.addEventListener("visibilitychange", whenVisible, { once: true }) : tick();
  loads.add(run);
  tick();
  return run;
}

/** @type {ReturnType<typeof banner> | undefined} */
let showFailure;

/**
 * Runs `action`, shows its error if it fails, and loads the page's data again.
 * @param {() => unknown} action
 */
export async function act(action) {
  showFailure ??= banner();
  showFailure();
  try {
    await action();
  } catch (error) {
    showFailure(messageOf(error)).scrollIntoView({ block: "nearest" });
  }
  await reload();
}
