// Uploads a file, trains on it and predicts, with Node's own fetch at its defaults.
import { readFileSync } from "node:fs";

const [url, file, job, question] = process.argv.slice(2);

async function post(path, body) {
  const headers = typeof body === "string" ? { "Content-Type": "application/json" } : {};
  const response = await fetch(url + path, { method: "POST", headers, body });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const form = new FormData();
form.append("file", new Blob([readFileSync(file)]), "fruit.csv");
const dataset = await post("/v1/datasets", form);
await post("/v1/knn/jobs?wait=300", job.replace("DATASET", dataset.id));
console.log(JSON.stringify(await post("/v1/models/node/predict", question)));
