// Uses the service through the generated types alone. Arguments: URL and key. Input: machines.csv.
import createClient from "openapi-fetch";
import type { components, paths } from "./relief.js";

declare const process: { argv: string[]; stdin: ReadableStream };

const [baseUrl, key] = process.argv.slice(2);
const api = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });

function answer<Data>({ data, error }: { data?: Data; error?: unknown }): Data {
  if (data === undefined) throw new Error(JSON.stringify(error));
  return data;
}

function expect<Value>(found: Value, wanted: Value): void {
  if (found !== wanted) throw new Error(`Wanted ${wanted}, but found ${found}.`);
}

const dataset = answer(
  await api.POST("/v1/datasets", {
    body: { file: await new Response(process.stdin).text() },
    bodySerializer({ file }) {
      const form = new FormData();
      form.append("file", new Blob([file]), "machines.csv");
      return form;
    },
  }),
);
expect(dataset.rows, 600);

const query = { wait: 60 };
const baseline = { dataset_id: dataset.id, target: "fault" };
const job = answer(
  await api.POST("/v1/jobs", {
    params: { query },
    body: { ...baseline, algorithm: { name: "relieff", n_neighbors: 7 } },
  }),
);
expect(job.status, "succeeded");

const ranking = answer(
  await api.GET("/v1/jobs/{id}/weights", { params: { path: { id: job.id } } }),
);
if (typeof ranking === "string") throw new Error("Only `format=csv` gives text.");
expect(ranking.selected.sort().join(), "load,speed,vibration");
expect(ranking.algorithm.name === "relieff" && ranking.algorithm.n_neighbors, 7);

const monitor = answer(await api.POST("/v1/monitors", { body: { name: "typescript", baseline } }));
const path = { id: monitor.id };
answer(
  await api.POST("/v1/monitors/{id}/batches", {
    params: { path },
    body: { dataset_id: dataset.id },
  }),
);
const check = answer(await api.POST("/v1/monitors/{id}/checks", { params: { path, query } }));
expect(check.verdict, "stable");

const { error } = await api.POST("/v1/jobs", { body: { ...baseline, target: "falt" } });
const problem: components["schemas"]["Problem"] | undefined = error;
expect(problem?.status, 422);
expect(problem?.detail.includes("Did you mean 'fault'?"), true);

// @ts-expect-error Proves that the types are not `any`.
const unknown: components["schemas"]["JobRequest"]["algorithm"] = { name: "no_such_algorithm" };
