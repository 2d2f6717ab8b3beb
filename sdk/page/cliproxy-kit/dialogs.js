// Asking a question, and showing a secret.
import { element } from "./dom.js";
import { own } from "./texts.js";

/**
 * Gives the value of the button that closed the dialog, which is then gone from the page.
 * @param {string} text
 * @param {HTMLElement[]} parts
 * @returns {Promise<string>}
 */
function open(text, ...parts) {
  const content = element("form", { method: "dialog" }, element("p", {}, text), ...parts);
  const dialog = document.body.appendChild(element("dialog", { ariaLabel: text }, content));
  dialog.showModal();
  return new Promise((answer) => {
    dialog.onclose = () => {
      dialog.remove();
      answer(dialog.returnValue);
    };
  });
}

/**
 * Asks a question. Escape and Cancel, which has the focus, answer no.
 * @param {string} question
 */
export async function confirm(question) {
  const no = element("button", { autofocus: true }, own("cancel"));
  const yes = element("button", { value: "yes", className: "danger" }, own("confirm"));
  return (await open(question, element("footer", {}, no, yes))) === "yes";
}

/**
 * Shows a secret, such as a new key, selected and with a button that copies it.
 * @param {string} message
 * @param {string} secret
 */
export async function reveal(message, secret) {
  const field = element("input", { value: secret, readOnly: true, ariaLabel: message });
  field.onfocus = () => field.select();
  const copy = element("button", { type: "button" }, own("copy"));
  copy.onclick = () => {
    field.select();
    // `navigator.clipboard` needs HTTPS, which a proxy on a LAN seldom has.
    if (document.execCommand("copy")) copy.textContent = own("copied");
  };
  await open(message, field, element("footer", {}, copy, element("button", {}, own("close"))));
}
