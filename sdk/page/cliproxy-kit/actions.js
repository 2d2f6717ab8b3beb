// Loading data, changing it, and showing what went wrong.
import { element, find, write } from "./dom.js";
import { own } from "./texts.js";

/** @type {Set<() => Promise<void>>} */
const loads = new Set();
const reload = () => Promise.all([...loads].map((load) => load()));

/** @param {unknown} error */
const messageOf = (error) => (error instanceof Error ? error.message : `${error}`);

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

/**
 * Asks a question. Escape and Cancel, which has the focus, answer no.
 * @param {string} question
 * @returns {Promise<boolean>}
 */
export function confirm(question) {
  const no = element("button", { autofocus: true }, own("cancel"));
  const yes = element("button", { value: "yes", className: "danger" }, own("confirm"));
  const choice = element("form", { method: "dialog" }, element("p", {}, question), element("footer", {}, no, yes));
  const dialog = document.body.appendChild(element("dialog", { ariaLabel: question }, choice));
  dialog.showModal();
  return new Promise((answer) => {
    dialog.onclose = () => {
      dialog.remove();
      answer(dialog.returnValue === "yes");
    };
  });
}

/**
 * A checkbox is a boolean, a number is a number or null, a multiple select is a list, and the rest is text.
 * @param {HTMLFormElement} form
 */
function valuesOf(form) {
  /** @type {Record<string, unknown>} */
  const values = Object.fromEntries(new FormData(form));
  for (const field of form.querySelectorAll("input[name]:enabled, select[name][multiple]:enabled")) {
    if (field instanceof HTMLSelectElement) values[field.name] = [...field.selectedOptions].map(({ value }) => value);
    if (!(field instanceof HTMLInputElement)) continue;
    if (field.type === "checkbox") values[field.name] = field.checked;
    if (field.type === "number" || field.type === "range") values[field.name] = field.value ? field.valueAsNumber : null;
  }
  return values;
}

/**
 * Sends a `<form>`'s named fields to `submit`, and shows the outcome under them. A failure keeps what was typed.
 * @param {import("./dom.js").Place} place
 * @param {(values: Record<string, unknown>) => unknown} submit
 */
export function form(place, submit) {
  const fields = find(place);
  if (!(fields instanceof HTMLFormElement)) throw new Error(`${place} is not a form`);
  const outcome = fields.appendChild(element("output"));
  fields.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (fields.ariaBusy) return;
    fields.ariaBusy = "true";
    write(outcome, "");
    try {
      await submit(valuesOf(fields));
      Object.assign(outcome, { className: "", textContent: own("done") });
    } catch (error) {
      Object.assign(outcome, { className: "error", textContent: messageOf(error) });
    }
    fields.ariaBusy = null;
    await reload();
  });
}
