// The choices that make a training job, and its progress.

import { algorithms, algorithmTitle } from "../lib/algorithms.js";
import { get, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { stem } from "../lib/saving.js";
import { field, select, submitButton } from "../parts/controls.js";
import { confirmed } from "../parts/dialog.js";
import { succeeded } from "../parts/job.js";
import { card, note } from "../parts/layout.js";
import { Outlet } from "../parts/outlet.js";
import { ColumnTable } from "./columns.js";
import { CostFields } from "./costs.js";

const NO_TARGET = "none";
const NAME_RULE = "Up to 63 small letters, digits, - and _, starting with a letter or digit.";

function suggestedName(fileName) {
  const words = stem(fileName)
    .toLowerCase()
    .match(/[a-z0-9]+/g) ?? ["model"];
  return words.join("-").slice(0, 63);
}

/** Its value is a column's position, since a column may have any name. */
function targetSelect(columns, preset) {
  const choices = columns.map(({ name }, position) => [position, name]);
  const chosen = preset === null ? NO_TARGET : columns.findIndex(({ name }) => name === preset);
  const others = [
    ["", "Choose a column…"],
    [NO_TARGET, "Nothing: find groups of similar rows"],
  ];
  return select([...others, ...choices], chosen, { required: true });
}

function algorithmOptions(isClustering) {
  const suitable = algorithms.filter(({ tasks }) => tasks.includes("clustering") === isClustering);
  return [
    !isClustering && h("option", { value: "auto" }, "Try them all, keep the best"),
    suitable.map(({ name }) => h("option", { value: name }, algorithmTitle(name))),
  ];
}

/** Whether the name is free, or the user means to add to the model that has it. */
async function mayUse(name) {
  const { items } = await get("v1/models", { search: name, limit: 10_000 });
  if (!items.some((model) => model.name === name)) return true;
  const consequence =
    "This adds a version to it. Callers get the live one until you promote the new one.";
  return confirmed(`There is already a model named ${name}`, consequence, "Add a version");
}

export function trainingForm(upload, preset) {
  const { dataset } = upload;
  const columns = new ColumnTable(dataset, preset);
  const target = targetSelect(dataset.columns, preset.target);
  const algorithm = h("select");
  const name = h("input", {
    value: preset.name ?? suggestedName(dataset.name),
    required: true,
    pattern: String.raw`[a-z0-9][a-z0-9_\-]{0,62}`,
    title: NAME_RULE,
    autocapitalize: "none",
  });
  const targetName = () => dataset.columns[target.value]?.name;
  const earlierSettings = () => (targetName() === preset.target && preset.settings) || {};
  const costs = new CostFields();
  const outlet = new Outlet();

  function followTarget() {
    columns.target = targetName();
    costs.show(dataset.columns[target.value], earlierSettings().costs);
    const chosen = algorithm.value;
    fill(algorithm, algorithmOptions(target.value === NO_TARGET));
    if ([...algorithm.options].some(({ value }) => value === chosen)) algorithm.value = chosen;
  }

  async function train() {
    const model = name.value;
    if (model !== preset.name && !(await mayUse(model))) return;
    const settings = { ...earlierSettings(), costs: costs.value };
    const fields = { ...settings, model, target: targetName(), ...columns.jobFields };
    const job = await upload.startJob(path`v1/${algorithm.value}/jobs`, fields);
    const { version } = await succeeded(outlet, job, `Training ${model}`);
    if (outlet.element.isConnected) location.hash = path`#/models/${model}@${version}`;
  }

  target.addEventListener("change", followTarget);
  followTarget();
  return h(
    "form.stack",
    { onsubmit: outlet.handler(train) },
    card(
      "Check the columns",
      note(
        "Untick any that will not be known when you ask for an answer, and correct a wrong type.",
      ),
      columns.element,
    ),
    card(
      "Say what to predict",
      h(
        "div.fields",
        field("Column to predict", target, "A class or a number. With none, it finds clusters."),
        field("Algorithm", algorithm),
        field("Name of the model", name, NAME_RULE),
      ),
      costs.element,
      h("div.actions", submitButton("Train the model")),
    ),
    outlet.element,
  );
}
