// The second screen: pick the target and the columns' roles, and submit the job.

import { call } from "../api.js";
import { $, counted, element } from "../dom.js";
import { guarded, prose } from "../messages.js";
import { go } from "../view.js";
import { Roles } from "./roles.js";

const MOST_OPTIONS = 500;
const SWITCHES = ["validation", "stability", "comparison", "independent_rows"];

export async function question(view, signal) {
  const form = view.querySelector("form");
  const fields = form.elements;
  const settings = JSON.parse(view.dataset.settings);
  form.inert = true;
  const { columns, notes } = await call("GET", `v1/datasets/${settings.dataset_id}`);
  if (signal.aborted) return;
  form.inert = false;

  $("width").textContent = counted(columns.length, "column");
  for (const note of notes) $("table-notes").appendChild(element("li")).append(...prose(note.message));

  const names = columns.map((column) => column.name);
  $("wide").hidden = names.length <= MOST_OPTIONS;
  $("target-search").oninput = () => listTargets(fields.target, names, $("target-search").value);
  listTargets(fields.target, names, "", settings.target);

  const roles = new Roles(columns, settings, fields.target);
  const shown = ["dataset_id", "target", "task", ...SWITCHES, ...Object.keys(roles.fields())];
  const others = Object.entries(settings).filter(([name]) => !shown.includes(name));
  const more = $("more").querySelector("textarea");
  if (others.length) more.value = JSON.stringify(Object.fromEntries(others));
  $("more").open = others.length > 0;

  form.onsubmit = guarded(async () => {
    const job = { dataset_id: settings.dataset_id, target: fields.target.value, task: fields.task.value || null };
    // An analysis keeps the options that it had.
    for (const name of SWITCHES) job[name] = fields[name].checked && (settings[name] || true);
    go(`jobs/${(await call("POST", "v1/jobs", { ...job, ...roles.fields(), ...parseFields(more.value) })).id}`);
  });
}

function listTargets(select, names, search, wanted) {
  const sought = search.trim().toLowerCase();
  const found = names.filter((name) => name.toLowerCase().includes(sought));
  // A table's outcome is most often its last column.
  const likeliest = wanted ?? found.find((name) => name.toLowerCase() === sought) ?? found.at(-1);
  const listed = new Set(found.slice(0, MOST_OPTIONS));
  if (found.length) listed.add(likeliest);
  select.replaceChildren(...[...listed].map((name) => new Option(name, name, false, name === likeliest)));
  select.dispatchEvent(new Event("change"));
}

function parseFields(text) {
  try {
    const fields = JSON.parse(text.trim() || "{}");
    if (fields?.constructor === Object) return fields;
  } catch {
    // The message below serves for this too.
  }
  throw new Error('“More options” must be a JSON object, such as {"significance": false}.');
}
