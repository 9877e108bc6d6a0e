// Monitoring's findings as badges.

import { badge } from "./layout.js";

export const STATUSES = {
  steady: ["Steady", "good"],
  drifted: ["Drifted", "warn"],
  too_few_rows: ["Too few rows"],
  no_profile: ["Not watched"],
};

export const VERDICTS = {
  as_expected: ["As expected", "good"],
  better: ["Better", "good"],
  worse: ["Worse", "bad"],
  too_few_outcomes: ["Too few outcomes"],
};

/** `summary` is absent for a model with no traffic. */
export function healthBadge(summary) {
  if (!summary) return badge("No traffic");
  if (summary.score?.verdict === "worse") return badge("Score is worse", "bad");
  return badge(...STATUSES[summary.status]);
}
