// The service's algorithms. The pages know none of them by name.

import { get } from "./api.js";
import { capitalised } from "./format.js";

export let algorithms = [];

export async function loadAlgorithms() {
  if (!algorithms.length) algorithms = (await get("v1/algorithms")).items;
}

export function algorithmTitle(name) {
  return capitalised(algorithms.find((each) => each.name === name)?.title ?? name);
}
