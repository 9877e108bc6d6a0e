// A model's versions, and the buttons that change which one is live.

import { may } from "../lib/access.js";
import { algorithmTitle } from "../lib/algorithms.js";
import { call, get, path, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { headline } from "../lib/metrics.js";
import { button } from "../parts/controls.js";
import { confirmed } from "../parts/dialog.js";
import { badge, caption, card, table } from "../parts/layout.js";
import { errorNotice, goodNotice } from "../parts/notices.js";
import { Outlet } from "../parts/outlet.js";
import { comparison } from "./comparison.js";

const MAX_VERSIONS = 10_000;

const isLive = ({ aliases }) => aliases.includes("live");

function versionCells(summary) {
  const { name, version, aliases, algorithm, created_at } = summary;
  const link = h("a", { href: path`#/models/${name}@${version}` }, `Version ${version}`);
  const marks = aliases.map((alias) => (alias === "live" ? badge("Live", "good") : badge(alias)));
  const score = headline(summary);
  return [
    h("span.title", link, marks),
    [h("strong", score.value), caption(score.title)],
    algorithmTitle(algorithm),
    moment(created_at),
  ];
}

export async function versionsTab(model, { refreshHeading }) {
  const liveRoute = path`v1/models/${model.name}/aliases/live`;
  const outlet = new Outlet();
  const heading = h("h2", { tabindex: -1 }, "All versions");
  const actions = h("div.actions");
  const list = h("div.stacking.versions");

  async function announce(move) {
    await Promise.all([refreshList(), refreshHeading()]);
    heading.focus();
    return goodNotice(`Version ${move.version} is now live.`);
  }

  async function promote(version, force) {
    try {
      return await announce(await call("PUT", liveRoute, { json: { version, force } }));
    } catch (error) {
      if (error.code !== "incompatible_version") throw error;
      return errorNotice(
        error,
        button(
          "Promote it anyway",
          outlet.handler(() => promote(version, true)),
          "small",
        ),
      );
    }
  }

  /** A button that asks before it changes what callers get. */
  function moveButton(verb, question, move) {
    const ask = () =>
      confirmed(question, `Everyone who calls ${model.name} gets its answers at once.`, verb);
    return button(
      verb,
      outlet.handler(async () => (await ask()) && move()),
      "small",
    );
  }

  function promoteButton({ version }) {
    return moveButton("Promote", `Make version ${version} live?`, () => promote(version, false));
  }

  async function rollBackButton() {
    const { total } = await get(`${liveRoute}/history`, { limit: 1 });
    const rollBack = async () => announce(await post(`${liveRoute}/rollback`));
    return (
      total > 1 && moveButton("Roll back", "Go back to the version that was live before?", rollBack)
    );
  }

  async function refreshList() {
    const { items } = await get(path`v1/models/${model.name}/versions`, { limit: MAX_VERSIONS });
    const versions = items.toReversed();
    const row = (each) => [
      ...versionCells(each),
      may("train") && !isLive(each) && promoteButton(each),
    ];
    fill(actions, may("train") && versions.some(isLive) && (await rollBackButton()));
    fill(list, table(["Version", "Score", "Algorithm", "Trained", ""], versions.map(row)));
    return versions;
  }

  const versions = await refreshList();
  return [
    card(null, h("div.spread", heading, actions), outlet.element, list),
    versions.length > 1 && comparison(model, versions),
  ];
}
