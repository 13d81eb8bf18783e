// Starts the application.

import { listen } from "./actions.js";
import { key } from "./api.js";
import { $ } from "./dom.js";
import { guarded } from "./messages.js";
import { rows, settings } from "./screens/monitor.js";
import { question } from "./screens/question.js";
import { result } from "./screens/result.js";
import { start } from "./screens/start.js";
import { screens, show } from "./view.js";

Object.assign(screens, { start, question, result, rows, settings });
listen(document.querySelector("main"));

const follow = guarded(() => show());

$("unlock").onsubmit = (event) => {
  event.preventDefault();
  key.set($("key").value.trim(), $("remember").checked);
  $("unlock").reset();
  follow();
};

$("forget-key").onclick = () => {
  key.forget();
  location.reload();
};

window.onhashchange = follow;
follow();
