// A monitor's two forms: its settings, and a file of rows.

import { call } from "../api.js";
import { $, counted, showRelevant } from "../dom.js";
import { guarded, notify, report } from "../messages.js";
import { sendTable } from "../sending.js";
import { go } from "../view.js";

const MOST_SUGGESTIONS = 1000;

export async function settings(view) {
  const { monitor, baseline, dataset } = view.dataset;
  const [form, suggestions] = [view.querySelector("form"), $("columns")];
  showRelevant(form);
  form.onsubmit = guarded(async () => {
    const body = { schedule: null, ...readFields(form), alert_on: readChoices(form.elements.alert_on) };
    if ($("authorization").value) body.source_headers = { Authorization: $("authorization").value.trim() };
    const saved = monitor
      ? await call("PATCH", `v1/monitors/${monitor}`, body)
      : await call("POST", "v1/monitors", { ...body, baseline: JSON.parse(baseline) });
    go(`monitors/${saved.id}`);
  });
  if (!dataset) return;
  const { columns } = await call("GET", `v1/datasets/${dataset}`);
  suggestions.append(...columns.slice(0, MOST_SUGGESTIONS).map(({ name }) => new Option(name, name)));
}

// A name with a dot is a field within a field. An empty one is null, which clears it.
function readFields(form) {
  const body = {};
  for (const field of form.querySelectorAll("[name]:enabled:not([type=checkbox])")) {
    const text = field.value.trim();
    const value = text && field.type === "number" ? Number((text * (field.dataset.unit ?? 1)).toPrecision(12)) : text || null;
    const [outer, inner] = field.name.split(".");
    body[outer] = inner ? { ...body[outer], [inner]: value } : value;
  }
  return body;
}

// Null stands for all of them.
function readChoices([...boxes]) {
  const chosen = boxes.filter((box) => box.checked).map((box) => box.value);
  return chosen.length === boxes.length ? null : chosen;
}

export async function rows(view, signal) {
  const [form, path] = [view.querySelector("form"), `monitors/${view.dataset.monitor}`];
  const { route, every, rows: size, check } = form.elements;
  showRelevant(form);
  form.onsubmit = guarded(async () => {
    const table = await sendTable($("file").files[0], signal);
    const discard = () => call("DELETE", `v1/datasets/${table.id}`);
    const body = { dataset_id: table.id };
    if (route.value === "backfill") body.every = every.value === "rows" ? size.valueAsNumber : every.value;
    const { notes } = await call("POST", `v1/${path}/${route.value}`, body).catch(async (error) => {
      await discard();
      throw error;
    });
    // A monitor copies rows and labels. A history and a baseline go on needing their table.
    if (route.value === "batches" || route.value === "labels") {
      notify([`Added ${counted(table.rows, route.value === "labels" ? "outcome" : "row")}.`, ...notes.map((note) => note.message)].join(" "));
      // The rows are in, so a failure from here on must not offer to send them again.
      await Promise.all([discard(), check.checked && call("POST", `v1/${path}/checks`)]).catch(report);
    }
    go(path);
  });
}
