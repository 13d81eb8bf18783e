// The address says what to show: `#PATH?QUERY` is the view that the server renders at /views/PATH?QUERY.

import { fetchView, key } from "./api.js";
import { $, patch } from "./dom.js";
import { clearProblem, mayPass, report } from "./messages.js";

const RETRY_SECONDS = 5;
const main = document.querySelector("main");

// By a view's `data-screen`, the function that brings it to life. It is called once for each visit.
export const screens = {};

let loading = new AbortController();
let visit = new AbortController();
let shownPath, fetching, timer, revealed;

export function address() {
  const [, path, query] = location.hash.match(/^#(\w[\w/]*)(?:\?(.*))?$/) ?? [];
  return { path: path ?? "score", query: new URLSearchParams(query) };
}

export const go = (to) => (location.hash = to);

// The next view to be shown is scrolled to this part.
export const reveal = (id) => (revealed = id);

// Empty values leave the query. Going back does not retrace these steps.
export function amendQuery(changes) {
  const { path, query } = address();
  for (const [name, value] of Object.entries(changes)) value ? query.set(name, value) : query.delete(name);
  history.replaceState(null, "", `#${path}${query.size ? "?" : ""}${query}`);
  return show();
}

export async function show({ quietly = false } = {}) {
  const { path, query } = address();
  clearTimeout(timer);
  // A late answer must not replace a newer one.
  loading.abort();
  const { signal } = (loading = new AbortController());
  $("unlock").hidden = true;
  $("forget-key").hidden = !key.get();
  if (!quietly) main.ariaBusy = "true";
  try {
    // A wide table's new cut takes seconds, so of the changes made meanwhile only the last is sent.
    if (path === shownPath) await fetching?.catch(() => {});
    signal.throwIfAborted();
    const view = await (fetching = fetchView(`${path}?${query}`));
    signal.throwIfAborted();
    const old = main.firstElementChild;
    if (path === shownPath && old?.id === view.id) patch(old, view);
    else await enter(path, view);
    main.dispatchEvent(new Event("shown"));
    $(revealed)?.focus({ preventScroll: true });
    $(revealed)?.scrollIntoView();
    revealed = undefined;
    if (view.dataset.refresh && !signal.aborted) refreshIn(view.dataset.refresh);
  } catch (error) {
    if (signal.aborted) return;
    if (path !== shownPath) main.replaceChildren();
    throw error;
  } finally {
    if (!signal.aborted) main.ariaBusy = null;
  }
}

async function enter(path, view) {
  visit.abort();
  visit = new AbortController();
  shownPath = path;
  main.replaceChildren(view);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${view.dataset.place}` ? "page" : null;
  }
  document.title = `${view.querySelector("h1").textContent} · Relief`;
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
  await screens[view.dataset.screen]?.(view, visit.signal).catch((error) => {
    shownPath = undefined; // so that trying again starts afresh
    throw error;
  });
}

function refreshIn(seconds, afterFailure = false) {
  timer = setTimeout(async () => {
    if (document.hidden) return refreshIn(1, afterFailure);
    try {
      await show({ quietly: true });
      if (afterFailure) clearProblem();
    } catch (error) {
      report(error);
      if (mayPass(error)) refreshIn(RETRY_SECONDS, true);
    }
  }, seconds * 1000);
}
