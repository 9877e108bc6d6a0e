// Removes uploads that nobody asked to keep.

import { path, send } from "./api.js";

/** The service refuses while a job uses it. That must not hide what the user is waiting for. */
export async function discardDataset(id) {
  await send("DELETE", path`v1/datasets/${id}`).catch(console.warn);
}
