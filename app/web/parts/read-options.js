// The options that say how a file is read, for when it was read wrongly.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";
import { field, select, submitButton } from "./controls.js";
import { prose } from "./notices.js";
import { onDemand, Outlet } from "./outlet.js";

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

/** `reread` gets the chosen options, and an outlet below their fields. */
export function readOptions(given, reread) {
  return onDemand("Read it differently", () => optionsForm(given, reread));
}
