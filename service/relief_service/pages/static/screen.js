// Shows one section of the page at a time, and whatever went wrong.

import { key } from "./api.js";

export const $ = (id) => document.getElementById(id);
export const all = (selector) => document.querySelectorAll(selector);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

let visit = new AbortController();

// Stops what the last screen was waiting for, so that a late answer cannot replace the next one.
export function leave() {
  visit.abort();
  visit = new AbortController();
  return visit.signal;
}

export function show(id) {
  for (const section of all("main > section")) section.hidden = section.id !== id;
  $("forget-key").hidden = !key.get();
}

// Without a fraction, the bar only shows that something is going on.
export function showProgress(title, text, fraction) {
  $("busy-title").textContent = title;
  $("busy-text").textContent = text;
  if (fraction === undefined) $("progress").removeAttribute("value");
  else $("progress").value = fraction;
  show("busy");
}

// The API's messages put the names of fields in backticks.
export function prose(message) {
  return message.split(/`([^`\s]+)`/).map((text, index) =>
    index % 2 ? Object.assign(document.createElement("code"), { textContent: text }) : text,
  );
}

function complain(message, retry) {
  $("problem-text").replaceChildren(...prose(message));
  $("retry").hidden = !retry;
  $("retry").onclick = retry;
  $("problem").hidden = false;
  $("problem").scrollIntoView({ block: "nearest" });
}

function askForKey() {
  if (key.get()) complain("That key was not accepted. Check it and enter it again.");
  key.forget();
  show("unlock");
  $("key").focus();
}

// Makes an event handler of an action, and shows its errors.
export function guarded(action) {
  return async function handle(event) {
    event?.preventDefault();
    $("problem").hidden = true;
    try {
      await action(event);
    } catch (error) {
      const mayPass = error.status === 0 || error.status === 429 || error.status >= 500;
      if (error.status === 401) askForKey();
      else if (error.name !== "AbortError") complain(error.message, mayPass && (() => handle(event)));
    }
  };
}
