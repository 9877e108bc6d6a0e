// What the caller may do. The service enforces it; the pages only hide what it would refuse.

import { call } from "./api.js";
import { storedKey } from "./stored-key.js";

const SCOPES = ["predict", "train", "admin"];
let held = null;

export const heldScope = () => held;
export const may = (scope) => SCOPES.indexOf(held) >= SCOPES.indexOf(scope);

/** Learn a key's scope, by default the stored key's, or throw a 401. */
export async function checkAccess(key = storedKey() ?? "") {
  held = (await call("GET", "v1/access", { key })).scope;
}
