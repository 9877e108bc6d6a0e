// A form made from the model's features, and the answer to it.

import { path, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, withoutMidnight } from "../lib/format.js";
import { disclosure, field, select, submitButton } from "../parts/controls.js";
import { card, note } from "../parts/layout.js";
import { emptyState } from "../parts/notices.js";
import { Outlet } from "../parts/outlet.js";
import { answerCards } from "./answer.js";
import { fetchExample } from "./example.js";

const FIELDS_IN_SIGHT = 10;

/** A feature's control, and how to read it. What is typed is sent as it is, for the API to read. */
function inputFor({ name, type }, schema, example) {
  const categories = schema.examples;
  if (categories) {
    const choices = categories.map((category, position) => [position, String(category)]);
    const control = select([["", "(missing)"], ...choices], categories.indexOf(example));
    return { name, control, value: () => categories[control.value] ?? null };
  }
  const control =
    type === "text"
      ? h("textarea", { rows: 3, placeholder: "Type or paste a text" })
      : h("input", {
          value: withoutMidnight(String(example ?? "")),
          placeholder: type === "date" ? "YYYY-MM-DD" : "Missing",
        });
  return { name, control, value: () => (control.value.trim() ? control.value : null) };
}

/** With many features, the most important come first and the others are folded away. */
function fieldsOf(inputs, importance) {
  const grid = (some) =>
    h(
      "div.fields",
      some.map(({ name, control }) => field(name, control)),
    );
  if (inputs.length <= FIELDS_IN_SIGHT) return grid(inputs);
  const sorted = inputs.toSorted((a, b) => importance[b.name] - importance[a.name]);
  const rest = sorted.splice(FIELDS_IN_SIGHT);
  return [
    grid(sorted),
    disclosure(`${count(rest.length, "more feature")}, less important`, grid(rest)),
  ];
}

export async function tryTab(model) {
  const { row, schemas } = await fetchExample(model.ref);
  const inputs = model.features.map((each) => inputFor(each, schemas[each.name], row[each.name]));
  const outlet = new Outlet(
    emptyState("No answer yet", "Describe a case, and the answer appears here with its reasons."),
  );
  outlet.element.ariaLive = "polite";

  async function predict() {
    const cells = Object.fromEntries(inputs.map(({ name, value }) => [name, value()]));
    const reply = await post(path`v1/models/${model.ref}/predict`, {
      rows: [cells],
      explain: true,
    });
    // On a phone the answer is below the form.
    requestAnimationFrame(() => outlet.element.firstChild.scrollIntoView({ block: "nearest" }));
    return answerCards(model, reply.predictions[0], reply.warnings);
  }

  const form = h(
    "form",
    { onsubmit: outlet.handler(predict) },
    card(
      "Describe a case",
      note("It starts with typical values. Leave empty what you do not know."),
      fieldsOf(inputs, model.importance),
      h("div.actions", submitButton("Predict")),
    ),
  );
  return h("div.beside", form, outlet.element);
}
