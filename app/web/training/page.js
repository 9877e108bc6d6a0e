// The page that trains a new model, or a new version of one: first a file, then the choices.

import { may } from "../lib/access.js";
import { loadAlgorithms } from "../lib/algorithms.js";
import { send } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { Upload } from "../lib/uploads.js";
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
  const progress = new Outlet();
  const cards = h("div.stack");
  const zone = dropZone("Drop a file here", (file) => progress.run(() => read(file, earlier)));
  const useSample = button("Use a sample", progress.handler(readSample), "link");
  const sample = note(
    "No file at hand? ",
    useSample,
    " of 600 made-up customers, and predict who leaves.",
  );
  const chooser = h("div.stack", zone, !earlier.name && sample);
  let shown = null;

  async function readSample() {
    const content = await (await send("GET", `web/${SAMPLE.fileName}`)).blob();
    await read(new File([content], SAMPLE.fileName), SAMPLE.preset);
  }

  /** Upload a file with the reading options in `query`, and show the cards that follow from it. */
  async function read(file, preset, query = {}, outlet = progress) {
    const upload = new Upload();
    announceUpload(outlet, file, upload);
    await upload.store(file, query);
    shown?.release();
    shown = upload;
    const reread = (query, outlet) => read(file, preset, query, outlet);
    const reading = readingCard(upload.dataset, query, { reread, chooseAgain: showChooser });
    chooser.hidden = true;
    fill(cards, reading, trainingForm(upload, preset));
    cards.querySelector("h2").focus({ preventScroll: true });
  }

  function showChooser() {
    shown.release();
    fill(cards);
    chooser.hidden = false;
    zone.querySelector("input").focus();
  }

  if (options.has("sample")) progress.run(readSample);
  const title = earlier.name ? `New version of ${earlier.name}` : "New model";
  const lead = note("Give it a table with one row for each case, and say what to predict.");
  return [h("header", h("h1", title), lead), chooser, progress.element, cards];
}
