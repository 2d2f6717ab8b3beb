import { act } from "./actions.js";
import { confirm } from "./dialogs.js";
import { element, find, write } from "./dom.js";
import { format } from "./format.js";
import { own } from "./texts.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {keyof Row | ((row: Row) => unknown)} value What the column shows and sorts by.
 * @property {(value: any, row: Row) => string} [format]
 * @property {(row: Row) => string | undefined} [detail] A second, smaller line.
 * @property {(row: Row) => "good" | "bad" | undefined} [tone] Shows the value as a coloured badge.
 */

/**
 * @template Row
 * @typedef {object} Action A button in each row.
 * @property {string} title
 * @property {(row: Row) => unknown} run
 * @property {(row: Row) => boolean} [when]
 * @property {(row: Row) => string} [confirm] The question to ask first.
 */

const collator = new Intl.Collator(cliproxy.language, { numeric: true });

/** @type {(a: unknown, b: unknown) => number} */
const compare = (a, b) =>
  typeof a === "string" || typeof b === "string" ? collator.compare(`${a}`, `${b}`) : Number(a) - Number(b);

/** @type {<Row>(column: Column<Row>, row: Row) => unknown} */
const valueOf = ({ value }, row) => (typeof value === "function" ? value(row) : row[value]) ?? null;

/**
 * A table that sorts and pages. Gives the function that shows a list of rows.
 * @template Row
 * @param {import("./dom.js").Place} place
 * @param {object} options
 * @param {Column<Row>[]} options.columns
 * @param {Action<Row>[]} [options.actions]
 * @param {keyof Row} [options.key] What tells rows apart, so that the focus stays with its row. By default, their place in the list.
 * @param {string} [options.empty]
 * @param {number} [options.pageSize]
 */
export function table(place, { columns, actions = [], key, empty = own("empty"), pageSize = 20 }) {
  /** @type {Row[] | undefined} */
  let rows;
  let page = 0;
  let sort = { column: -1, direction: 1 };
  /** @type {Map<unknown, ReturnType<typeof line>>} */
  let lines = new Map();

  const headings = columns.map(({ title }, column) => {
    const onclick = () => {
      sort = { column, direction: sort.column === column ? -sort.direction : 1 };
      turnTo(0);
    };
    return element("th", { scope: "col" }, element("button", { type: "button", onclick }, title));
  });
  const body = element("tbody");
  const head = element("thead", {}, element("tr", {}, ...headings, ...(actions.length ? [element("td")] : [])));
  const note = element("p", { className: "empty" }, own("loading"));
  const previous = element("button", { type: "button", onclick: () => turnTo(page - 1) }, own("previous"));
  const next = element("button", { type: "button", onclick: () => turnTo(page + 1) }, own("next"));
  const range = element("span", { role: "status" });
  const pager = element("footer", { hidden: true }, range, previous, next);
  find(place).append(element("div", { className: "card table" }, element("table", {}, head, body), note, pager));

  /** One `<tr>`, kept between updates. */
  function line() {
    /** @type {Row} */
    let shown;
    const cells = columns.map(({ title }) => {
      const [value, detail] = [element("span"), element("small")];
      const cell = element("td", {}, element("div", {}, value, detail));
      cell.dataset.title = title;
      return { cell, value, detail };
    });
    const buttons = actions.map((action) => {
      const button = element("button", { type: "button" }, action.title);
      button.onclick = async () => {
        if (button.ariaBusy) return;
        const row = shown;
        button.ariaBusy = "true";
        if (!action.confirm || (await confirm(action.confirm(row)))) await act(() => action.run(row));
        button.ariaBusy = null;
      };
      return button;
    });
    const tr = element("tr", {}, ...cells.map(({ cell }) => cell));
    if (buttons.length) tr.append(element("td", { className: "actions" }, ...buttons));
    const show = (/** @type {Row} */ row) => {
      shown = row;
      columns.forEach((column, at) => {
        const [value, tone] = [valueOf(column, row), column.tone?.(row)];
        write(cells[at].value, column.format ? column.format(value, row) : format.value(value));
        write(cells[at].detail, column.detail?.(row) ?? "");
        cells[at].value.className = tone ? `badge ${tone}` : "";
        cells[at].cell.className = headings[at].className;
      });
      actions.forEach(({ when }, at) => (buttons[at].hidden = when ? !when(row) : false));
    };
    return { tr, show };
  }

  /** @param {Row[]} all */
  function sorted(all) {
    const entries = [...all.entries()];
    const column = columns[sort.column];
    if (!column) return entries;
    return entries.sort(([, one], [, other]) => {
      const [a, b] = [valueOf(column, one), valueOf(column, other)];
      return a === null || b === null ? Number(a === null) - Number(b === null) : compare(a, b) * sort.direction;
    });
  }

  /** @param {number} wanted */
  function turnTo(wanted) {
    if (!rows) return;
    const [all, count] = [rows, rows.length];
    page = Math.max(0, Math.min(wanted, Math.ceil(count / pageSize) - 1));
    const [first, last] = [page * pageSize, Math.min(count, (page + 1) * pageSize)];
    columns.forEach((column, at) => {
      const isNumber = !column.tone && all.some((row) => typeof valueOf(column, row) === "number");
      headings[at].className = isNumber ? "number" : "";
      headings[at].ariaSort = at !== sort.column ? null : sort.direction > 0 ? "ascending" : "descending";
    });

    const [kept, focused] = [lines, document.activeElement];
    lines = new Map();
    for (const [index, row] of sorted(all).slice(first, last)) {
      const name = key === undefined ? index : row[key];
      const id = lines.has(name) ? Symbol() : name;
      const current = kept.get(id) ?? line();
      current.show(row);
      lines.set(id, current);
    }
    const order = [...lines.values()].map(({ tr }) => tr);
    if (order.length !== body.rows.length || order.some((tr, at) => tr !== body.rows[at])) {
      body.replaceChildren(...order);
      if (focused instanceof HTMLElement && body.contains(focused)) focused.focus({ preventScroll: true });
    }

    write(note, empty);
    note.hidden = count > 0;
    pager.hidden = count <= pageSize;
    write(range, own("rows", { first: format.value(first + 1), last: format.value(last), count: format.value(count) }));
    // Not `disabled`, which would drop the focus at the last page.
    previous.ariaDisabled = `${first === 0}`;
    next.ariaDisabled = `${last === count}`;
  }

  return (/** @type {Row[]} */ current) => {
    rows = current;
    turnTo(page);
  };
}
