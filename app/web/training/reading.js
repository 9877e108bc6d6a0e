// How a file was read, with its warnings, its first rows, and the options to read it otherwise.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalised, count } from "../lib/format.js";
import { button, disclosure, field, select, submitButton } from "../parts/controls.js";
import { card, note, scroller, table } from "../parts/layout.js";
import { prose, warningList } from "../parts/notices.js";
import { later, Outlet } from "../parts/outlet.js";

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

function optionField({ name, schema, description }, given) {
  const [kind] = schema.anyOf ?? [schema];
  const choices = kind.type === "boolean" ? ["true", "false"] : kind.enum;
  const control = choices
    ? select([["", "As detected"], ...choices.map((each) => [each, each])], given[name], { name })
    : h("input", { name, value: given[name], placeholder: "As detected" });
  return field(capitalised(name.replaceAll("_", " ")), control, prose(description ?? ""));
}

/** The fields come from the API's own spec, so that a new option needs no change here. */
async function optionsForm(given, reread) {
  const { parameters } = (await get("openapi.json")).paths["/v1/datasets"].post;
  const outlet = new Outlet();
  const chosen = () => Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
  const form = h(
    "form.stack",
    { onsubmit: outlet.handler(() => reread(chosen(), outlet)) },
    h(
      "div.fields",
      parameters.map((option) => optionField(option, given)),
    ),
    outlet.element,
    h("div.actions", submitButton("Read it again")),
  );
  return form;
}

/** A disclosure that fetches its content when it is first opened. */
function onDemand(summary, work) {
  const details = disclosure(summary);
  details.addEventListener("toggle", () => details.append(later(work)), { once: true });
  return details;
}

export function readingCard(dataset, given, { reread, chooseAgain }) {
  const title = h("div", h("h2", { tabindex: -1 }, dataset.name), note(summaryOf(dataset)));
  return card(
    null,
    h("div.spread", title, button("Choose another file", chooseAgain, "small")),
    warningList(dataset.warnings),
    onDemand("See the first rows", () => firstRows(dataset)),
    onDemand("Read it differently", () => optionsForm(given, reread)),
  );
}
