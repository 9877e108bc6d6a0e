// Asks for a key, says what it may do, and changes it.

import { checkAccess, heldScope, may } from "../lib/access.js";
import { h } from "../lib/dom.js";
import { capitalised } from "../lib/format.js";
import { forgetKey, storedKey, storeKey } from "../lib/stored-key.js";
import { button, field, submitButton } from "./controls.js";
import { openDialog } from "./dialog.js";
import { badge, note } from "./layout.js";
import { errorNotice } from "./notices.js";
import { Outlet } from "./outlet.js";

const UNKNOWN_KEY = "This key is unknown or has been revoked. Check it, or ask for a new one.";
const ABILITIES = {
  predict: "See the models and ask them for answers",
  train: "Train and promote models; read reports and monitoring",
  admin: "Delete models and manage keys, through the API",
};

function keyForm(label, onChange, ...otherActions) {
  const input = h("input", { type: "password", required: true, autofocus: true });
  const remember = h("input", { type: "checkbox" });
  const outlet = new Outlet();

  async function useKey() {
    // A header cannot hold every character, and no key has those that it cannot.
    const key = input.value
      .trim()
      .replace(/^bearer\s+/i, "")
      .replace(/[^ -~]/g, "?");
    await checkAccess(key).catch((error) => {
      throw error.status === 401 ? new Error(UNKNOWN_KEY) : error;
    });
    storeKey(key, { remember: remember.checked });
    onChange();
  }

  return h(
    "form.stack",
    { onsubmit: outlet.handler(useKey) },
    field(label, input),
    h("label.choice", remember, "Remember it on this device"),
    outlet.element,
    h("div.actions", submitButton("Use this key"), otherActions),
  );
}

export function keyPage(onChange) {
  return h(
    "section.card.narrow",
    h("h1", "Enter your key"),
    note(
      "This service needs a key. Whoever runs it can make one with ",
      h("code", "tellwhy keys create"),
      ".",
    ),
    storedKey() && errorNotice(new Error("The key that you gave earlier no longer works.")),
    keyForm("Key", onChange),
  );
}

function abilityList() {
  const item = ([scope, text]) => h("li", may(scope) ? badge("Yes", "good") : badge("No"), text);
  return h("ul.abilities", Object.entries(ABILITIES).map(item));
}

/** Nothing while the service needs no key. */
export function keyButton(onChange) {
  if (!storedKey()) return null;

  function content(close) {
    const change = () => close("changed");
    const forget = () => {
      forgetKey();
      change();
    };
    const others = [button("Forget the key", forget), button("Close", () => close())];
    return [abilityList(), keyForm("Another key", change, others)];
  }

  return button(
    `${capitalised(heldScope())} key`,
    async () => {
      if (await openDialog("What this key may do", content)) onChange();
    },
    "small",
  );
}
