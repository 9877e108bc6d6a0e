// The front page of a service that has no model yet.

import { may } from "../lib/access.js";
import { h } from "../lib/dom.js";
import { card, note } from "../parts/layout.js";

const STEPS = [
  ["Bring a table", "A spreadsheet or an export, with one row for each case. It needs no tidying."],
  ["Pick a column", "Tellwhy learns to predict it, and tests itself on rows that it has not seen."],
  ["Ask, and see why", "Every answer comes with its reasons, here and through the API."],
];

export function welcome() {
  const actions = h(
    "div.actions",
    h("a.button.primary", { href: "#/new" }, "Train your first model"),
    h("a.button", { href: "#/new?sample" }, "Try a sample"),
  );
  return [
    h(
      "header.hero",
      h("h1", "Predictions that tell you why"),
      h("p", "There are no models here yet. All that the first one needs is a file."),
      may("train") ? actions : note("Your key may ask models, but training one needs a train key."),
    ),
    h(
      "ol.steps",
      STEPS.map(([title, text]) => h("li", card(title, note(text)))),
    ),
  ];
}
