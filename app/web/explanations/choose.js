// Picks the drawing for an explanation by its shape, so that a new algorithm may need none.

import { codeBlock } from "../parts/code.js";
import { contributions, distances } from "./contributions.js";
import { neighbours } from "./neighbours.js";
import { decisionPath } from "./path.js";

/** `answer` is the prediction as the page words it. */
export function explanationOf(explanation, answer) {
  if ("path" in explanation) return decisionPath(explanation, answer);
  if ("k" in explanation) return neighbours(explanation);
  if ("distances" in explanation) return distances(explanation, answer);
  if ("features" in explanation) return contributions(explanation, answer);
  return codeBlock("The explanation", JSON.stringify(explanation, null, 2));
}
