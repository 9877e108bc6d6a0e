// What a new version takes over from an earlier one.

import { get, path } from "../lib/api.js";

/** `settings` are the fields of its job that hold for as long as the target is the same. */
export async function presetFrom(ref) {
  const { name, target, features, ignored, recipe } = await get(path`v1/models/${ref}`);
  const { task, metric, costs, calibrate, coverage, evaluation = {} } = recipe ?? {};
  const split = { group_by: evaluation.group_by, time_by: evaluation.time_by };
  const settings = { task, metric, costs, calibrate, coverage, evaluation: split };
  // What the service left out by itself, it is left to judge again.
  const leftOut = recipe && !recipe.features ? recipe.exclude : ignored;
  return { name, target, features, leftOut, settings };
}
