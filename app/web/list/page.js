// The front page: every model, a page at a time.

import { may } from "../lib/access.js";
import { loadAlgorithms } from "../lib/algorithms.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { caption, note } from "../parts/layout.js";
import { emptyState } from "../parts/notices.js";
import { Outlet } from "../parts/outlet.js";
import { modelTable } from "./table.js";
import { trainingJobs } from "./training-jobs.js";
import { welcome } from "./welcome.js";

const PAGE_SIZE = 25;

const listAddress = (search, offset) => `#/?${new URLSearchParams({ search, offset })}`;

function pager(search, offset, { items, total }) {
  const link = (text, start) =>
    start >= 0 && start < total && h("a.button.small", { href: listAddress(search, start) }, text);
  const range = `${number(offset + 1)}–${number(offset + items.length)} of ${count(total, "model")}`;
  const links = h(
    "div.actions",
    link("Previous", offset - PAGE_SIZE),
    link("Next", offset + PAGE_SIZE),
  );
  return h(
    "nav.spread",
    { "aria-label": "Pages" },
    h("span", { role: "status" }, caption(range)),
    links,
  );
}

function listing(search, offset, page) {
  if (page.items.length) return [modelTable(page.items), pager(search, offset, page)];
  return emptyState("No model matches", "Check the spelling, or try a shorter part of the name.");
}

export async function modelsPage(options) {
  const offset = Number(options.get("offset"));
  const firstSearch = options.get("search") ?? "";
  const fetchPage = (search, offset) => get("v1/models", { search, offset, limit: PAGE_SIZE });
  const [page] = await Promise.all([fetchPage(firstSearch, offset), loadAlgorithms()]);
  const jobs = may("train") && (await trainingJobs());
  if (!page.total && !firstSearch) return [jobs, welcome()];

  const outlet = new Outlet(listing(firstSearch, offset, page));
  const input = h("input", {
    type: "search",
    placeholder: "Find a model",
    "aria-label": "Find a model",
    value: firstSearch,
    maxlength: 200,
    oninput() {
      const search = input.value.trim();
      history.replaceState(null, "", listAddress(search, 0));
      outlet.run(async () => listing(search, 0, await fetchPage(search, 0)));
    },
  });
  const title = h("div", h("h1", "Models"), note("How each one scored, and how it is doing now."));
  const create = may("train") && h("a.button.primary", { href: "#/new" }, "New model");
  return [h("header.spread", title, h("div.actions", input, create)), jobs, outlet.element];
}
