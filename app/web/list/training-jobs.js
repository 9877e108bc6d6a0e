// The models that are in training, for someone who has left the page that started them.

import { get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { deleteReleasedUploads } from "../lib/uploads.js";
import { jobProgress } from "../parts/job.js";
import { errorNotice, goodNotice } from "../parts/notices.js";

const MAX_SHOWN = 4;

function ending({ status, model, version, error }) {
  if (status === "failed")
    return errorNotice({ message: `${model} was not trained. ${error.message}` });
  if (status === "cancelled") return goodNotice(`The training of ${model} was cancelled.`);
  const link = h(
    "a",
    { href: path`#/models/${model}@${version}` },
    `Version ${version} of ${model}`,
  );
  return goodNotice(h("p", link, " is ready."));
}

function followed(job) {
  const { element, finished } = jobProgress(job, `Training ${job.model}`);
  finished.then((result) => {
    element.replaceWith(ending(result));
    deleteReleasedUploads();
  });
  return element;
}

export async function trainingJobs() {
  const pages = await Promise.all(
    ["running", "queued"].map((status) => get("v1/jobs", { status })),
  );
  // A job that starts between the two calls is in both.
  const jobs = new Map(pages.flatMap(({ items }) => items).map((job) => [job.id, job]));
  return [...jobs.values()]
    .filter(({ kind }) => kind === "training")
    .slice(0, MAX_SHOWN)
    .map(followed);
}
