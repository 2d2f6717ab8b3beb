// The page kit. Everything that it is given goes into the page as text, never as markup.
export { act, poll } from "./cliproxy-kit/actions.js";
export { chart } from "./cliproxy-kit/chart.js";
export { confirm, reveal } from "./cliproxy-kit/dialogs.js";
export { element } from "./cliproxy-kit/dom.js";
export { figures } from "./cliproxy-kit/figures.js";
export { form } from "./cliproxy-kit/form.js";
export { format } from "./cliproxy-kit/format.js";
export { table } from "./cliproxy-kit/table.js";
export { texts } from "./cliproxy-kit/texts.js";
