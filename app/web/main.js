// Shows the page that the address names, once it is known what the caller may do.

import { checkAccess, may } from "./lib/access.js";
import { keyRefusals } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { deleteReleasedUploads, releaseUploads } from "./lib/uploads.js";
import { modelsPage } from "./list/page.js";
import { modelPage } from "./model/page.js";
import { keyButton, keyPage } from "./parts/key.js";
import { errorNotice } from "./parts/notices.js";
import { trainingPage } from "./training/page.js";

const main = document.querySelector("main");
const keySlot = document.querySelector("#key");
let lastVisit = 0;

function pageAt(hash) {
  const [path, query] = hash.split("?");
  const [, section, ...rest] = path.split("/").map(decodeURIComponent);
  const options = new URLSearchParams(query);
  if (section === "models" && rest[0]) return modelPage(...rest);
  if (section === "new") return trainingPage(options);
  return modelsPage(options);
}

function failurePage(error) {
  return [
    h("h1", "This page could not be shown"),
    errorNotice(error),
    h("p", h("a", { href: "#/" }, "Back to the models")),
  ];
}

async function currentPage() {
  try {
    await checkAccess();
    if (may("train")) deleteReleasedUploads();
    fill(keySlot, keyButton(show));
    return await pageAt(location.hash);
  } catch (error) {
    if (error.status !== 401) return failurePage(error);
    fill(keySlot);
    return keyPage(show);
  }
}

/** Put the keyboard where a new page starts, or back on the control that led here. */
function moveFocus(previousId) {
  const heading = main.querySelector("h1");
  heading.tabIndex = -1;
  const control = previousId && document.getElementById(previousId);
  (control || main.querySelector("[autofocus]") || heading).focus({ preventScroll: true });
  if (!control) scrollTo(0, 0);
}

async function show() {
  const visit = ++lastVisit;
  releaseUploads();
  main.ariaBusy = "true";
  const page = await currentPage();
  if (visit !== lastVisit) return;
  const focusedId = document.activeElement.id;
  fill(main, page);
  main.ariaBusy = "false";
  document.title = `${main.querySelector("h1").textContent} · Tellwhy`;
  moveFocus(focusedId);
}

addEventListener("hashchange", show);
addEventListener("pagehide", releaseUploads);
// A page that the Back button restores has lost its uploads.
addEventListener("pageshow", ({ persisted }) => persisted && show());
keyRefusals.addEventListener("refused", show);
show();
