// The page that trains a new model, or a new version of one: first a file, then the choices.

import { may } from "../lib/access.js";
import { loadAlgorithms } from "../lib/algorithms.js";
import { call, send } from "../lib/api.js";
import { discardDataset } from "../lib/datasets.js";
import { fill, h } from "../lib/dom.js";
import { button } from "../parts/controls.js";
import { announceUpload, dropZone } from "../parts/drop-zone.js";
import { note } from "../parts/layout.js";
import { Outlet } from "../parts/outlet.js";
import { trainingForm } from "./form.js";
import { presetFrom } from "./preset.js";
import { readingCard } from "./reading.js";

const SAMPLE = { fileName: "customers.csv", preset: { target: "left" } };

export async function trainingPage(options) {
  if (!may("train")) throw new Error("Training needs a train key, and yours may only predict.");
  await loadAlgorithms();
  const earlier = options.has("from") ? await presetFrom(options.get("from")) : {};
  const upload = new Outlet();
  const cards = h("div.stack");
  const zone = dropZone("Drop a file here", (file) => upload.run(() => read(file, earlier)));
  const useSample = button("Use a sample", upload.handler(readSample), "link");
  const sample = note(
    "No file at hand? ",
    useSample,
    " of 600 made-up customers, and predict who leaves.",
  );
  const chooser = h("div.stack", zone, !earlier.name && sample);

  async function readSample() {
    const content = await (await send("GET", `web/${SAMPLE.fileName}`)).blob();
    await read(new File([content], SAMPLE.fileName), SAMPLE.preset);
  }

  /** Upload a file with the reading options in `query`, and show the cards that follow from it. */
  async function read(file, preset, query = {}, outlet = upload) {
    const signal = announceUpload(outlet, file);
    const dataset = await call("POST", "v1/datasets", { file, query, signal });
    const actions = {
      reread: (query, outlet) =>
        read(file, preset, query, outlet).then(() => discardDataset(dataset.id)),
      chooseAgain() {
        showChooser();
        discardDataset(dataset.id);
      },
    };
    chooser.hidden = true;
    fill(cards, readingCard(dataset, query, actions), trainingForm(dataset, preset));
    cards.querySelector("h2").focus({ preventScroll: true });
  }

  function showChooser() {
    fill(cards);
    chooser.hidden = false;
    zone.querySelector("input").focus();
  }

  if (options.has("sample")) upload.run(readSample);
  const title = earlier.name ? `New version of ${earlier.name}` : "New model";
  const lead = note("Give it a table with one row for each case, and say what to predict.");
  return [h("header", h("h1", title), lead), chooser, upload.element, cards];
}
