// The page kit. Everything that it is given goes into the page as text, never as markup.
export { act, confirm, form, poll } from "./cliproxy-kit/actions.js";
export { chart } from "./cliproxy-kit/chart.js";
export { figures } from "./cliproxy-kit/figures.js";
export { format } from "./cliproxy-kit/format.js";
export { table } from "./cliproxy-kit/table.js";
export { texts } from "./cliproxy-kit/texts.js";
