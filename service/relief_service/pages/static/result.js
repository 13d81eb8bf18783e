// The last screens: a job's progress, then its report with the cut and the downloads.

import { article, download, get, post } from "./api.js";
import { $, all, counted, guarded, leave, prose, show, showProgress } from "./screen.js";

const POLL_SECONDS = 0.5;
const SLIDER_STEPS = 1000;

// What is on show: its id, its path in the API, and the number to keep if the cut has been moved.
let shown;

const cutQuery = () => (shown.keep ? `?rule=top_k&value=${shown.keep}` : "");

export async function showMonitor(signal, id) {
  offerSettings(null);
  await showReport(signal, id, `v1/monitors/${id}`);
}

export async function showJob(signal, id) {
  const path = `v1/jobs/${id}`;
  $("cancel").onclick = guarded(() => post(`${path}/cancel`));
  let job = await get(path, signal);
  while (job.status === "queued" || job.status === "running") {
    showProgress(`Scoring the columns for ${job.target}`, describeProgress(job), job.progress);
    job = await get(`${path}?wait=${POLL_SECONDS}`, signal);
  }
  offerSettings(job.dataset_id);
  if (job.status === "succeeded") return showReport(signal, id, path);
  $("stopped-title").textContent = job.error ? "The job failed" : "The job was cancelled";
  $("stopped-text").replaceChildren(...prose(job.error ?? ""));
  show("stopped");
}

function describeProgress({ status, progress, eta_seconds: seconds }) {
  if (status === "queued") return "Waiting for a free worker.";
  const done = `${Math.floor(100 * progress)}% done`;
  if (seconds === null) return `${done}.`;
  const left = seconds < 90 ? counted(Math.ceil(seconds), "second") : counted(Math.round(seconds / 60), "minute");
  return `${done}, about ${left} left. It goes on if you close this page.`;
}

function offerSettings(datasetId) {
  for (const link of all(".ask-again")) {
    link.hidden = !datasetId;
    link.href = `#${datasetId}`;
  }
}

async function showReport(signal, id, path) {
  shown = { id, path };
  await loadReport(signal);
  show("result");
}

async function loadReport(signal) {
  const report = await article(`${shown.path}/report${cutQuery()}`, signal);
  $("report").replaceChildren(report);
  const { columns, kept } = report.dataset;
  for (const tool of all(".job-only")) tool.hidden = !columns;
  if (!columns) return;
  shown.columns = $("cut-number").max = Number(columns);
  $("cut").max = Math.min(shown.columns, SLIDER_STEPS);
  $("cut-reset").disabled = !shown.keep;
  placeCut(Number(kept));
}

// On a wide table the slider is logarithmic, or the first few columns could not be told apart.
const isWide = () => shown.columns > SLIDER_STEPS;
const countAt = (step) => (isWide() ? Math.round(shown.columns ** (step / SLIDER_STEPS)) : Math.max(step, 1));
const stepOf = (count) => (isWide() ? (SLIDER_STEPS * Math.log(count || 1)) / Math.log(shown.columns) : count);

function placeCut(count) {
  if (countAt($("cut").valueAsNumber) !== count || count === 1) $("cut").value = stepOf(count);
  describeCut(count);
}

function describeCut(count) {
  $("cut-number").value = count;
  $("cut-text").textContent = `keeping ${count.toLocaleString("en")} of ${counted(shown.columns, "column")}`;
}

function moveCut(keep) {
  shown.keep = keep && Math.min(Math.max(Math.round(keep), 1), shown.columns);
  return loadReport(leave());
}

$("cut").oninput = () => describeCut(countAt($("cut").valueAsNumber));
$("cut").onchange = guarded(() => moveCut(countAt($("cut").valueAsNumber)));
$("cut-number").onchange = guarded(() => moveCut($("cut-number").valueAsNumber || 1));
$("cut-reset").onclick = guarded(() => moveCut(null));

function offerDownload(button, route, ending) {
  button.onclick = guarded(async () => {
    button.disabled = true;
    await download(`${shown.path}/${route()}`, `${shown.id}-${ending}`).finally(() => (button.disabled = false));
  });
}

offerDownload($("save-table"), () => `table${cutQuery()}`, "table.csv");
offerDownload($("save-report"), () => `report${cutQuery()}`, "report.html");
offerDownload($("save-weights"), () => "weights?format=csv", "weights.csv");
