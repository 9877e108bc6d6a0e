// Predicts every row of a file, and offers the result as a download.

import { may } from "../lib/access.js";
import { path, send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { save, stem } from "../lib/saving.js";
import { releaseUploads, Upload } from "../lib/uploads.js";
import { button } from "../parts/controls.js";
import { announceUpload, dropZone } from "../parts/drop-zone.js";
import { succeeded } from "../parts/job.js";
import { card, note } from "../parts/layout.js";
import { warningList } from "../parts/notices.js";
import { Outlet } from "../parts/outlet.js";
import { readOptions } from "../parts/read-options.js";

const MAX_NAMED = 12;

/** A job takes a file of any size and keeps its columns, but needs a train key. */
async function scoreInJob(ref, file, query, upload, outlet) {
  await upload.store(file, query);
  const job = await upload.startJob(path`v1/models/${ref}/scorings`);
  const { scored_dataset, warnings } = await succeeded(outlet, job, `Scoring ${file.name}`);
  const route = path`v1/datasets/${scored_dataset}/file`;
  const csv = await (await send("GET", route, { signal: upload.signal })).blob();
  const rows = count(upload.dataset.row_count, "row");
  // The job repeats the warnings about its columns, but not those about skipped or joined lines.
  const aboutLines = upload.dataset.warnings.filter(({ loc }) => !loc);
  const summary = `${rows}, with your columns and then the answers.`;
  return { csv, warnings: [...aboutLines, ...warnings], summary };
}

async function scoreAtOnce(ref, file, query, upload) {
  const options = { file, query, accept: "text/csv", signal: upload.signal };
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
  const options = h("div");
  const score = may("train") ? scoreInJob : scoreAtOnce;

  async function scoreFile(file, query) {
    releaseUploads(); // This file takes the place of one that is still being scored.
    const upload = new Upload();
    announceUpload(outlet, file, upload);
    try {
      return resultCard(file, await score(ref, file, query, upload, outlet));
    } finally {
      await upload.release();
    }
  }

  function takeFile(file) {
    const scoreWith = (query) => outlet.run(() => scoreFile(file, query));
    fill(options, card(null, readOptions({}, scoreWith)));
    scoreWith({});
  }

  const names = features.slice(0, MAX_NAMED).map(({ name }) => [" ", h("code", name)]);
  const others = features.length > MAX_NAMED && ` and ${features.length - MAX_NAMED} more`;
  return [
    dropZone("Drop a file to score", takeFile),
    note("It needs these columns:", names, others),
    outlet.element,
    options,
  ];
}
