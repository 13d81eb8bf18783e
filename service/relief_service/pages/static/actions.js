// What the controls of templates/controls.html do, in whichever view they stand.

import { call, download } from "./api.js";
import { guarded, notify } from "./messages.js";
import { amendQuery, go, reveal, show } from "./view.js";

const TYPING_MILLISECONDS = 250;
let typing;

async function act({ dataset: { method, path, body, confirm: question, start, done, then } }) {
  if (question && !confirm(question)) return;
  await call(method, path, body && JSON.parse(body));
  if (start) await call("POST", start);
  if (done) notify(done);
  return then ? go(then) : show();
}

// Another search or order starts from the first page.
const ask = (control) => amendQuery({ page: null, after: null, [control.dataset.query]: control.value });

const CLICKS = {
  "[data-method]": act,
  "[data-download]": ({ dataset }) => download(dataset.download, dataset.name),
  "button[data-query]": ask,
  "[data-reveal]": (link) => {
    reveal(link.dataset.reveal);
    return link.hash === location.hash ? show() : go(link.hash);
  },
};

export function listen(main) {
  addEventListener("hashchange", () => clearTimeout(typing));
  main.addEventListener("click", (event) => {
    for (const [selector, action] of Object.entries(CLICKS)) {
      const control = event.target.closest(selector);
      if (control) guarded(() => action(control))(event);
    }
  });
  main.addEventListener("input", ({ target }) => {
    if (!target.dataset.query || !target.validity.valid) return;
    clearTimeout(typing);
    typing = setTimeout(guarded(() => ask(target)), TYPING_MILLISECONDS);
  });
}
