// Calls to copy: curl, Python and SQL.

import { may } from "../lib/access.js";
import { path, ROOT, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { save } from "../lib/saving.js";
import { storedKey } from "../lib/stored-key.js";
import { codeBlock } from "../parts/code.js";
import { button, field, select, submitButton } from "../parts/controls.js";
import { card, note } from "../parts/layout.js";
import { Outlet } from "../parts/outlet.js";
import { fetchExample } from "./example.js";

const DIALECTS = [
  ["postgres", "Postgres"],
  ["sqlite", "SQLite"],
  ["duckdb", "DuckDB"],
];
const PYTHON_WORDS = new Map([
  [null, "None"],
  [true, "True"],
  [false, "False"],
]);
const MAX_SHOWN_BYTES = 200_000;

const shellQuoted = (text) => `'${text.replaceAll("'", String.raw`'\''`)}'`;
const pythonLiteral = (value) => PYTHON_WORDS.get(value) ?? JSON.stringify(value);

function curlCall(ref, row) {
  const lines = [
    `curl ${shellQuoted(new URL(path`v1/models/${ref}/predict`, ROOT).href)}`,
    storedKey() && '-H "Authorization: Bearer $TELLWHY_API_KEY"',
    "-H 'Content-Type: application/json'",
    `-d ${shellQuoted(JSON.stringify({ rows: [row], explain: true }))}`,
  ];
  return lines.filter(Boolean).join(" \\\n  ");
}

function pythonCall(ref, row) {
  const lines = [
    "from tellwhy import Client",
    "",
    `client = Client(${pythonLiteral(ROOT.href.replace(/\/$/, ""))})`,
    "row = {",
    ...Object.entries(row).map((pair) => `    ${pair.map(pythonLiteral).join(": ")},`),
    "}",
    `print(client.predict(${pythonLiteral(ref)}, [row]))`,
  ];
  return lines.join("\n");
}

function sqlForm({ name, version, ref }) {
  const dialect = select(DIALECTS);
  const table = h("input", { value: "my_table", required: true, autocapitalize: "none" });
  const outlet = new Outlet();

  async function writeQuery() {
    const query = { format: "sql", dialect: dialect.value, table: table.value };
    const sql = await (await send("GET", path`v1/models/${ref}/export`, { query })).blob();
    return [
      sql.size > MAX_SHOWN_BYTES
        ? note("The query is too long to show here.")
        : codeBlock("SQL", await sql.text()),
      h(
        "div.actions",
        button("Download the query", () => save(sql, `${name}-${version}.sql`), "small"),
      ),
    ];
  }

  const fields = h("div.fields", field("Database", dialect), field("Table", table));
  return h(
    "form.stack",
    { onsubmit: outlet.handler(writeQuery) },
    fields,
    h("div.actions", submitButton("Write the query")),
    outlet.element,
  );
}

function sqlSection(model) {
  if (model.features.some(({ type }) => type === "text")) {
    return note("A model that reads texts cannot be written as SQL. Score a file instead.");
  }
  return [
    note("One SQL query that adds this version's answers to a table, with no call to the service."),
    may("train") ? sqlForm(model) : note("Writing it needs a train key."),
  ];
}

export async function callsTab(model) {
  const { row } = await fetchExample(model.ref);
  const isLive = model.aliases.includes("live");
  const ref = isLive ? model.name : model.ref;
  return [
    card(
      "From a program",
      note(
        isLive
          ? "These calls follow whichever version is live."
          : `These calls stay with version ${model.version}.`,
        storedKey() && [" Both read your key from ", h("code", "TELLWHY_API_KEY"), "."],
      ),
      codeBlock("curl", curlCall(ref, row)),
      codeBlock("Python", pythonCall(ref, row)),
    ),
    card("Inside a database", sqlSection(model)),
  ];
}
