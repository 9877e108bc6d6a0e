// Uploads files, and deletes each one once no page, job or model needs it.
//
// A job may outlast its page, and a closing tab can send one request but not wait for the reply.
// So an upload that a page has released is listed in the browser's storage until it is dealt with.

import { call, get, isUnfinished, path, post, ROOT, send } from "./api.js";

const ITEM_PREFIX = `tellwhy-released:${ROOT.pathname}`;
const inUse = new Set();

/** One file of the page on show. */
export class Upload {
  dataset = null;
  #job = null;
  /** Requests for a job that have had no clear answer, so that an unknown job may need the file. */
  #unanswered = 0;
  #transfer = new AbortController();

  constructor() {
    inUse.add(this);
  }

  /** Aborted once the upload is released. */
  get signal() {
    return this.#transfer.signal;
  }

  /** Store a file as `dataset`, with the reading options in `query`. */
  async store(file, query) {
    this.dataset = await call("POST", "v1/datasets", { file, query, signal: this.signal });
  }

  /** Start a job on the dataset. Any earlier one must have failed or been cancelled. */
  async startJob(route, fields) {
    this.signal.throwIfAborted();
    this.#unanswered += 1;
    try {
      const job = await post(route, { ...fields, dataset: this.dataset.id });
      this.#job = { id: job.id, kind: job.kind };
      this.#unanswered -= 1;
      this.signal.throwIfAborted();
      return job;
    } catch (error) {
      if (error.status < 500) this.#unanswered -= 1;
      if (this.signal.aborted) this.release();
      throw error;
    }
  }

  /** The page has no more use for it. */
  async release() {
    inUse.delete(this);
    this.#transfer.abort();
    if (!this.dataset || this.#unanswered) return;
    const item = ITEM_PREFIX + this.dataset.id;
    localStorage.setItem(item, JSON.stringify({ dataset: this.dataset.id, job: this.#job }));
    await deleteIfUnneeded(item);
  }
}

export function releaseUploads() {
  for (const upload of inUse) upload.release();
}

/** Try again those that could not be deleted when they were released. */
export function deleteReleasedUploads() {
  const items = Object.keys(localStorage).filter((item) => item.startsWith(ITEM_PREFIX));
  items.forEach(deleteIfUnneeded);
}

async function deleteIfUnneeded(item) {
  try {
    const { dataset, job } = JSON.parse(localStorage.getItem(item));
    const latest = job && (await latestStateOf(job));
    if (latest && isUnfinished(latest)) return;
    // A model needs its data for retraining.
    const hasMadeModel = latest?.kind === "training" && latest.status === "succeeded";
    const unneeded = [!hasMadeModel && dataset, latest?.scored_dataset].filter(Boolean);
    await Promise.all(unneeded.map(deleteDataset));
  } catch (error) {
    // After 404 (it is gone) or 409 (another job uses it), there is nothing to try again.
    if (error.status !== 404 && error.status !== 409) return;
  }
  localStorage.removeItem(item);
}

/** A scoring is cancelled, since only its page could hand over the answers. A training goes on. */
function latestStateOf({ id, kind }) {
  if (kind === "scoring") return call("POST", path`v1/jobs/${id}/cancel`, { keepalive: true });
  return get(path`v1/jobs/${id}`);
}

const deleteDataset = (id) => send("DELETE", path`v1/datasets/${id}`, { keepalive: true });
