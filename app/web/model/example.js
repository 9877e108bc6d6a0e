// What a model's own spec says of its rows.

import { get, path } from "../lib/api.js";

/** A typical `row`, and the JSON `schemas` of its cells by feature name. */
export async function fetchExample(ref) {
  const spec = await get(path`v1/models/${ref}/openapi.json`);
  const [{ post }] = Object.values(spec.paths);
  const [row] = post.requestBody.content["application/json"].example.rows;
  return { row, schemas: spec.components.schemas.Row.properties };
}
