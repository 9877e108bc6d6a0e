// A job's progress, with a button that cancels it.

import { get, isUnfinished, path, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { button } from "./controls.js";
import { errorNotice } from "./notices.js";
import { Outlet } from "./outlet.js";

const POLL_SECONDS = 1;

const pause = () => new Promise((resolve) => setTimeout(resolve, POLL_SECONDS * 1000));

/** `finished` resolves to the finished job. It never does once `element` has left the page. */
export function jobProgress(job, title) {
  const route = path`v1/jobs/${job.id}`;
  const bar = h("progress", { "aria-label": title });
  const state = h("span.caption");
  const outlet = new Outlet();
  const cancel = button(
    "Cancel",
    outlet.handler(async () => void (await post(`${route}/cancel`))),
  );
  const heading = h("div.spread", h("div", h("strong", title), state), cancel);
  const element = h("div.card.job", heading, bar, outlet.element);

  function showProgress() {
    const done = `${Math.floor(job.progress * 100)}% done`;
    fill(state, job.status === "queued" ? "Waiting for its turn" : done);
    if (job.progress) bar.value = job.progress;
  }

  async function follow(resolve) {
    do {
      showProgress();
      try {
        job = await get(route, { wait: POLL_SECONDS });
        outlet.show();
      } catch (error) {
        // The job outlives a restart of the service, so go on asking.
        outlet.show(errorNotice(error));
        await pause();
      }
    } while (element.isConnected && isUnfinished(job));
    if (!isUnfinished(job)) resolve(job);
  }

  return { element, finished: new Promise(follow) };
}

/** Show a job in `outlet` until it has succeeded, or else throw why it did not. */
export async function succeeded(outlet, job, title) {
  const { element, finished } = jobProgress(job, title);
  outlet.show(element);
  element.querySelector("button").focus();
  const result = await finished;
  if (result.status === "succeeded") return result;
  throw new Error(result.status === "cancelled" ? "The job was cancelled." : result.error.message);
}
