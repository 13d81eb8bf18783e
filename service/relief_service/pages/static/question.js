// The second screen: pick the target, and submit the job.

import { get, post } from "./api.js";
import { $, all, counted, guarded, prose, show } from "./screen.js";

const MOST_OPTIONS = 500;

let dataset;

export async function showQuestion(signal, id) {
  // Coming back to the same table keeps the settings.
  if (dataset?.id !== id) {
    dataset = await get(`v1/datasets/${id}`, signal);
    describeTable();
  }
  $("reading").open = false;
  show("ask");
}

function describeTable() {
  const { name, rows, columns, notes } = dataset;
  $("table-name").textContent = name;
  $("table-size").textContent = `${counted(rows, "row")} · ${counted(columns.length, "column")}`;
  $("table-notes").replaceChildren();
  for (const note of notes) {
    $("table-notes").appendChild(document.createElement("li")).append(...prose(note.message));
  }
  $("job-form").reset();
  $("search-field").hidden = columns.length <= MOST_OPTIONS;
  listColumns();
}

function listColumns() {
  const sought = $("search").value.trim().toLowerCase();
  const names = dataset.columns.map((column) => column.name);
  const found = names.filter((name) => name.toLowerCase().includes(sought));
  const exact = found.find((name) => name.toLowerCase() === sought);
  // A table's outcome is most often its last column.
  const likeliest = exact ?? found.at(-1);
  const listed = new Set(found.slice(0, MOST_OPTIONS));
  if (found.length) listed.add(likeliest);
  $("target").replaceChildren(...[...listed].map((name) => new Option(name, name, false, name === likeliest)));
  $("search-count").textContent = `The list below has ${listed.size} of ${counted(names.length, "column")}.`;
}

function moreFields() {
  try {
    const fields = JSON.parse($("more").value.trim() || "{}");
    if (fields?.constructor === Object) return fields;
  } catch {
    // The message below serves for this too.
  }
  throw new Error('“More options” must be a JSON object, such as {"exclude": ["date"]}.');
}

$("search").oninput = listColumns;

$("job-form").onsubmit = guarded(async () => {
  const job = { dataset_id: dataset.id, target: $("target").value, task: $("task").value || null };
  for (const box of all("#analyses :checked")) job[box.name] = true;
  $("score").disabled = true;
  try {
    location.hash = (await post("v1/jobs", { ...job, ...moreFields() })).id;
  } finally {
    $("score").disabled = false;
  }
});
