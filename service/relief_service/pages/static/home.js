// The address says what to show: nothing, or `#` and the id of a dataset, a job or a monitor.

import { key } from "./api.js";
import { showQuestion } from "./question.js";
import { showJob, showMonitor } from "./result.js";
import { $, guarded, leave, show } from "./screen.js";
import { showStart } from "./start.js";

const SCREENS = { dataset: showQuestion, job: showJob, monitor: showMonitor };

async function follow() {
  const [id, kind] = location.hash.match(/(?<=^#)(dataset|job|monitor)_\w+$/) ?? [];
  const signal = leave();
  show(null);
  await (SCREENS[kind] ?? showStart)(signal, id);
}

$("key-form").onsubmit = guarded(() => {
  key.set($("key").value.trim());
  $("key-form").reset();
  return follow();
});

$("forget-key").onclick = guarded(() => {
  key.forget();
  location.replace(location.pathname);
});

window.onhashchange = guarded(follow);
guarded(follow)();
