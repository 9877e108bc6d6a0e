// The fields that say how bad it is to miss each class of the target.

import { fill, h } from "../lib/dom.js";
import { disclosure, field } from "../parts/controls.js";
import { note } from "../parts/layout.js";

const EXPLANATION =
  "Say how bad it is to miss a case of each class. If one costs 20 and another 1, " +
  "the model accepts up to 20 false alarms to catch one more of the first.";

/** None unless the profile lists them all, since it would leave out the rare ones. */
function classesOf({ top, distinct, min, max }) {
  const values = top?.map(({ value }) => value) ?? (typeof min === "number" ? [min, max] : []);
  return values.length === distinct ? values.map(String) : [];
}

export class CostFields {
  #grid = h("div.fields");
  #inputs = [];
  #whenBlank;
  element = disclosure("Some mistakes cost more", h("div.stack", note(EXPLANATION), this.#grid));

  /** `column` is the target, if there is one, and `costs` are those of an earlier version. */
  show(column, costs) {
    const earlier = new Map(Object.entries(costs ?? {}));
    const classes = new Set([...(column ? classesOf(column.profile) : []), ...earlier.keys()]);
    const attributes = { type: "number", step: "any", placeholder: 1 };
    this.#inputs = [...classes].map((name) => [
      name,
      h("input", { ...attributes, value: earlier.get(name) }),
    ]);
    fill(
      this.#grid,
      this.#inputs.map(([name, input]) => field(`Cost of missing “${name}”`, input)),
    );
    this.element.hidden = !classes.size;
    this.element.open = earlier.size > 0;
    // A job may set its own costs, unless it is given an empty set of them.
    this.#whenBlank = costs && !earlier.size ? {} : undefined;
  }

  /** A job's `costs`. */
  get value() {
    const filled = this.#inputs.filter(([, input]) => input.value);
    if (!filled.length) return this.#whenBlank;
    return Object.fromEntries(filled.map(([name, input]) => [name, input.valueAsNumber]));
  }
}
