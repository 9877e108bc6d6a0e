// Predicts every row of a file, and offers the result as a download.

import { may } from "../lib/access.js";
import { call, get, path, post, send } from "../lib/api.js";
import { discardDataset } from "../lib/datasets.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { save, stem } from "../lib/saving.js";
import { button } from "../parts/controls.js";
import { announceUpload, dropZone } from "../parts/drop-zone.js";
import { succeeded } from "../parts/job.js";
import { card, note } from "../parts/layout.js";
import { warningList } from "../parts/notices.js";
import { Outlet } from "../parts/outlet.js";

const MAX_NAMED = 12;

/** Run `work`, and then delete the dataset. */
async function temporarily(datasetId, work) {
  try {
    return await work();
  } finally {
    await discardDataset(datasetId);
  }
}

/** A job takes a file of any size and keeps its columns, but needs a train key. */
async function scoreInJob(ref, file, outlet) {
  const { id } = await call("POST", "v1/datasets", { file, signal: announceUpload(outlet, file) });
  const { scored_dataset, warnings } = await temporarily(id, async () => {
    const job = await post(path`v1/models/${ref}/scorings`, { dataset: id });
    return succeeded(outlet, job, `Scoring ${file.name}`);
  });
  return temporarily(scored_dataset, async () => {
    const route = path`v1/datasets/${scored_dataset}`;
    const { row_count } = await get(route);
    const csv = await (await send("GET", `${route}/file`)).blob();
    return {
      csv,
      warnings,
      summary: `${count(row_count, "row")}, with your columns and then the answers.`,
    };
  });
}

async function scoreAtOnce(ref, file, outlet) {
  const options = { file, accept: "text/csv", signal: announceUpload(outlet, file) };
  const response = await send("POST", path`v1/models/${ref}/predict`, options);
  const warningCount = Number(response.headers.get("Tellwhy-Warnings"));
  const message = `The file gave ${count(warningCount, "warning")}, such as for values that the model has not seen.`;
  return {
    csv: await response.blob(),
    warnings: warningCount ? [{ message }] : [],
    summary: "One line of answers for each of your rows, in the same order.",
  };
}

function resultCard(file, { csv, warnings, summary }) {
  const download = button(
    "Download the answers",
    () => save(csv, `${stem(file.name)}-scored.csv`),
    "primary",
  );
  const title = h("div", { role: "status" }, h("h2", `${file.name} is scored`), note(summary));
  return card(null, h("div.spread", title, download), warningList(warnings));
}

export async function scoringTab({ ref, features }) {
  const outlet = new Outlet();
  const score = may("train") ? scoreInJob : scoreAtOnce;
  const onFile = (file) => outlet.run(async () => resultCard(file, await score(ref, file, outlet)));
  const names = features.slice(0, MAX_NAMED).map(({ name }) => [" ", h("code", name)]);
  const others = features.length > MAX_NAMED && ` and ${features.length - MAX_NAMED} more`;
  return [
    dropZone("Drop a file to score", onFile),
    note("It needs these columns:", names, others),
    outlet.element,
  ];
}
