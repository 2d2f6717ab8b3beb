// A form's fields as typed values, in both directions.
import { messageOf, reload } from "./actions.js";
import { element, find, write } from "./dom.js";
import { own } from "./texts.js";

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
 * Resets the form, then sets each field that `values` names.
 * @param {HTMLFormElement} form
 * @param {Record<string, unknown>} values
 */
function fill(form, values) {
  // A field named `reset` hides the form's own method.
  HTMLFormElement.prototype.reset.call(form);
  for (const field of form.querySelectorAll("input[name], select[name], textarea[name]")) {
    const input = /** @type {HTMLInputElement} */ (field);
    if (!Object.hasOwn(values, input.name)) continue;
    const value = values[input.name];
    const texts = [value ?? ""].flat().map(String);
    if (field instanceof HTMLSelectElement) for (const option of field.options) option.selected = texts.includes(option.value);
    else if (input.type === "checkbox") input.checked = Boolean(value);
    else if (input.type === "radio") input.checked = texts.includes(input.value);
    else input.value = texts.join();
  }
}

/**
 * Sends a `<form>`'s named fields to `submit`, and shows the outcome under them. A failure keeps what was typed.
 * Gives the function that fills the form.
 * @param {import("./dom.js").Place} place
 * @param {(values: Record<string, unknown>) => unknown} submit
 * @returns {(values?: Record<string, unknown>) => void}
 */
export function form(place, submit) {
  const fields = find(place);
  if (!(fields instanceof HTMLFormElement)) throw new Error(`${place} is not a form`);
  const outcome = fields.appendChild(element("output"));
  // A reset leaves hidden fields alone, so a new row would be sent under the id of the last one edited.
  for (const field of fields.querySelectorAll("input")) {
    const { type, value } = field;
    if (type === "hidden") fields.addEventListener("reset", () => (field.value = value));
  }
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
  return (values = {}) => {
    fill(fields, values);
    write(outcome, "");
  };
}
