// How a file was read, with its warnings, its first rows, and the options to read it otherwise.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { button } from "../parts/controls.js";
import { card, note, scroller, table } from "../parts/layout.js";
import { warningList } from "../parts/notices.js";
import { onDemand } from "../parts/outlet.js";
import { readOptions } from "../parts/read-options.js";

const PREVIEW_ROWS = 5;
const PREVIEW_COLUMNS = 50;
const DELIMITERS = { ",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces" };

function summaryOf({ row_count, column_count, reading }) {
  const { delimiter, encoding, sheet, header, skip_rows, skip_footer, decimal } = reading;
  const facts = [
    count(row_count, "row"),
    count(column_count, "column"),
    delimiter ? `split by ${DELIMITERS[delimiter] ?? delimiter}` : `read as ${reading.format}`,
    encoding?.toUpperCase(),
    sheet && `sheet ${sheet}`,
    header ? "with column names" : "no column names",
    skip_rows && `${count(skip_rows, "line")} skipped at the top`,
    skip_footer && `${count(skip_footer, "line")} skipped at the end`,
    decimal === "," && "decimal commas",
  ];
  return facts.filter(Boolean).join(" · ");
}

async function firstRows({ id, columns }) {
  const { rows } = await get(path`v1/datasets/${id}/rows`, { limit: PREVIEW_ROWS });
  const names = columns.slice(0, PREVIEW_COLUMNS).map(({ name }) => name);
  const cells = rows.map((row) => names.map((name) => String(row[name] ?? "")));
  return scroller("The first rows", table(names, cells));
}

export function readingCard(dataset, given, { reread, chooseAgain }) {
  const title = h("div", h("h2", { tabindex: -1 }, dataset.name), note(summaryOf(dataset)));
  return card(
    null,
    h("div.spread", title, button("Choose another file", chooseAgain, "small")),
    warningList(dataset.warnings),
    onDemand("See the first rows", () => firstRows(dataset)),
    readOptions(given, reread),
  );
}
