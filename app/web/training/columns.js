// The table in which a column's type is corrected, or the column left out.

import { h } from "../lib/dom.js";
import { count, number, percent } from "../lib/format.js";
import { button, select } from "../parts/controls.js";
import { badge, caption, table, tableRow } from "../parts/layout.js";

const HEADINGS = ["Column", "Type", "Values", "Missing"];
const TYPES = {
  number: "Number",
  category: "Category",
  text: "Text",
  date: "Date",
  id: "ID (left out)",
};
const ROWS_AT_ONCE = 100;
const TOP_VALUES = 4;

function valuesOf({ min, max, top, distinct }) {
  const common = top?.slice(0, TOP_VALUES).map(({ value }) => value);
  if (common?.length) {
    const others = distinct - common.length;
    return common.join(", ") + (others > 0 ? ` and ${number(others)} more` : "");
  }
  if (min === null) return count(distinct, "different value");
  // Of a date and time, the day is enough here.
  return [min, max].map((end) => String(end).split("T")[0]).join(" to ");
}

export class ColumnTable {
  #choices;
  #rowCount;
  #target = null;
  #refreshers = [];

  /** `features` and `leftOut` are those of an earlier version, if there is one. */
  constructor(dataset, { features = [], leftOut = [], target }) {
    const earlierTypes = new Map(features.map(({ name, type }) => [name, type]));
    this.#rowCount = dataset.row_count;
    this.#choices = dataset.columns.map((column) => {
      const type = earlierTypes.get(column.name) ?? column.type;
      const isUsed = column.name === target || !leftOut.includes(column.name);
      return { column, type, isUsed, isTypeSet: earlierTypes.has(column.name) };
    });
    const grid = table(HEADINGS, []);
    const more = button("Show more columns", () => this.#addRows(grid, more), "small");
    this.#addRows(grid, more);
    this.element = h("div.stack.stacking.columns", grid, h("div.actions", more));
  }

  /** The target's name, or null. */
  set target(name) {
    this.#target = name;
    for (const refresh of this.#refreshers) refresh();
  }

  /** The fields of a job that say what was chosen. */
  get jobFields() {
    const typed = this.#choices.filter(({ isTypeSet }) => isTypeSet);
    const unused = this.#choices.filter(({ isUsed }) => !isUsed).map(({ column }) => column.name);
    return {
      types: Object.fromEntries(typed.map(({ column, type }) => [column.name, type])),
      exclude: unused.filter((name) => name !== this.#target),
    };
  }

  #addRows(grid, moreButton) {
    const start = this.#refreshers.length;
    const next = this.#choices.slice(start, start + ROWS_AT_ONCE);
    grid.tBodies[0].append(...next.map((choice) => this.#row(choice)));
    moreButton.hidden = this.#refreshers.length === this.#choices.length;
  }

  #row(choice) {
    const { name, profile, missing } = choice.column;
    const use = h("input", { type: "checkbox", "aria-label": `Learn from ${name}` });
    const type = select(Object.entries(TYPES), choice.type, { "aria-label": `Type of ${name}` });
    const mark = badge("Target", "accent");
    const row = tableRow(HEADINGS, [
      h("label.choice", use, h("span", name), mark),
      type,
      valuesOf(profile),
      missing ? percent(missing / this.#rowCount) : caption("None"),
    ]);
    const refresh = () => {
      const isTarget = name === this.#target;
      use.disabled = isTarget || choice.type === "id";
      use.checked = choice.isUsed && !use.disabled;
      mark.hidden = !isTarget;
      row.classList.toggle("unused", !use.checked && !isTarget);
    };
    use.addEventListener("change", () => {
      choice.isUsed = use.checked;
      refresh();
    });
    type.addEventListener("change", () => {
      Object.assign(choice, { type: type.value, isTypeSet: true, isUsed: true });
      refresh();
    });
    this.#refreshers.push(refresh);
    refresh();
    return row;
  }
}
