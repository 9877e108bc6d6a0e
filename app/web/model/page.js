// One version of a model: its heading, and the tab that the address names.

import { may } from "../lib/access.js";
import { algorithmTitle, loadAlgorithms } from "../lib/algorithms.js";
import { get, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, day, number } from "../lib/format.js";
import { scoreInWords } from "../lib/metrics.js";
import { badge, note } from "../parts/layout.js";
import { later } from "../parts/outlet.js";
import { callsTab } from "./calls.js";
import { monitoringTab } from "./monitoring.js";
import { reportTab } from "./report.js";
import { scoringTab } from "./scoring.js";
import { tryTab } from "./try.js";
import { versionsTab } from "./versions.js";

const TABS = [
  { id: "report", title: "Report", scope: "train", render: reportTab },
  { id: "try", title: "Try it", scope: "predict", render: tryTab },
  { id: "score", title: "Score a file", scope: "predict", render: scoringTab },
  { id: "versions", title: "Versions", scope: "predict", render: versionsTab },
  { id: "monitoring", title: "Monitoring", scope: "train", render: monitoringTab },
  { id: "calls", title: "Use it", scope: "predict", render: callsTab },
];
const MAX_COSTS = 3;

/** Costs trade accuracy away, so a heading without them would make the model look poor. */
function costsInWords({ costs }) {
  const unusual = Object.entries(costs ?? {}).filter(([, cost]) => cost !== 1);
  if (unusual.length > MAX_COSTS) return ["Some mistakes cost more"];
  return unusual.map(([name, cost]) => `Missing “${name}” costs ${number(cost)}`);
}

function heading(model) {
  const facts = [
    model.target === null ? "Groups similar rows" : `Predicts “${model.target}”`,
    algorithmTitle(model.algorithm),
    scoreInWords(model),
    ...costsInWords(model),
    `${count(model.row_count, "row")}, ${day(model.created_at)}`,
  ];
  const state = model.aliases.includes("live") ? badge("Live", "good") : badge("Not live", "warn");
  const title = h(
    "div.title",
    h("h1", model.name),
    h("div.actions", badge(`Version ${model.version}`), state),
  );
  const train = h("a.button", { href: path`#/new?from=${model.ref}` }, "New version");
  return [h("div", title, note(facts.join(" · "))), may("train") && train];
}

/** A version's card, with the `ref` that keeps every later call to that same version. */
async function fetchModel(ref) {
  const model = await get(path`v1/models/${ref}`);
  return { ...model, ref: `${model.name}@${model.version}` };
}

export async function modelPage(ref, tabId) {
  const [model] = await Promise.all([fetchModel(ref), loadAlgorithms()]);
  const tabs = TABS.filter(({ scope }) => may(scope));
  const current = tabs.find(({ id }) => id === tabId) ?? tabs[0];
  const link = ({ id, title }) =>
    h(
      "a",
      {
        id: `tab-${id}`,
        href: path`#/models/${ref}/${id}`,
        "aria-current": id === current.id && "page",
      },
      title,
    );
  const header = h("header.spread", heading(model));
  const refreshHeading = async () => fill(header, heading(await fetchModel(ref)));
  return [
    header,
    h("nav.tabs", { "aria-label": "Model" }, tabs.map(link)),
    later(() => current.render(model, { refreshHeading })),
  ];
}
