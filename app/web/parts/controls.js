// Buttons, and fields with their labels.

import { h } from "../lib/dom.js";

export function button(text, onclick, kind) {
  return h("button.button", { type: "button", class: kind, onclick }, text);
}

export const submitButton = (text) => h("button.button.primary", text);

export function field(label, control, hint) {
  return h("label.field", h("span.label", label), control, hint && h("span.hint", hint));
}

/** `choices` are pairs of a value and its text. */
export function select(choices, chosen, attributes = {}) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", attributes, choices.map(option));
}

export const disclosure = (summary, ...content) => h("details", h("summary", summary), content);
