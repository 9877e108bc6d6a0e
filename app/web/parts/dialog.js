// Modal dialogs.

import { h } from "../lib/dom.js";
import { button } from "./controls.js";

/** `content` is given the function that closes the dialog. Resolves to what that was passed. */
export function openDialog(title, content) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", title));
  dialog.append(
    h(
      "div.stack",
      content((answer) => dialog.close(answer)),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue);
    });
  });
}

export async function confirmed(question, consequence, verb) {
  const answer = await openDialog(question, (close) => [
    h("p", consequence),
    h(
      "div.actions",
      button("Cancel", () => close()),
      button(verb, () => close("yes"), "primary"),
    ),
  ]);
  return answer === "yes";
}
