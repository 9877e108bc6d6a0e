// The place on a page where a call's result, or its error, appears.

import { fill, h } from "../lib/dom.js";
import { disclosure } from "./controls.js";
import { errorNotice, waiting } from "./notices.js";

export class Outlet {
  #lastRun = 0;

  constructor(...content) {
    this.element = h("div.outlet", content);
  }

  show(...content) {
    fill(this.element, content);
  }

  /** Show what `work` gives or throws, unless a later run has begun. A cancelled one shows nothing. */
  async run(work) {
    const run = ++this.#lastRun;
    this.element.ariaBusy = "true";
    const content = await work().catch(
      (error) => error.name !== "AbortError" && errorNotice(error),
    );
    if (run !== this.#lastRun) return;
    this.show(content);
    this.element.ariaBusy = "false";
  }

  /** An event handler that runs `work`, and ignores a second press while it does. */
  handler(work) {
    return (event) => {
      event.preventDefault();
      if (this.element.ariaBusy !== "true") this.run(work);
    };
  }
}

/** An element that says it is loading, and then holds what `work` gives. */
export function later(work, text = "Loading…") {
  const outlet = new Outlet(waiting(text));
  outlet.run(work);
  return outlet.element;
}

/** A disclosure that fetches its content when it is first opened. */
export function onDemand(summary, work) {
  const details = disclosure(summary);
  details.addEventListener("toggle", () => details.append(later(work)), { once: true });
  return details;
}
