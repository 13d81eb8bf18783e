// Tells the reader what went well and what went wrong.

import { key } from "./api.js";
import { $, element } from "./dom.js";

const NOTICE_MILLISECONDS = 8000;
let noticeTimer;

export function notify(text) {
  $("notice").textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => $("notice").replaceChildren(), NOTICE_MILLISECONDS);
}

// The API's messages name its fields in backticks. One that is on the page goes by its label.
export function prose(message) {
  return message.split(/`([^`\s]+)`/).map((text, index) => (index % 2 ? mention(text) : text));
}

function mention(name) {
  const [field] = document.getElementsByName(name.replace(/^body\./, ""));
  const label = field?.closest(".field")?.firstElementChild.textContent;
  if (!label) return element("code", { textContent: name });
  const onclick = () => {
    field.closest("details")?.setAttribute("open", "");
    field.focus();
  };
  return element("button", { type: "button", className: "mention", textContent: `“${label}”`, onclick });
}

export const clearProblem = () => ($("problem").hidden = true);

function complain(message, retry) {
  $("problem").hidden = false;
  $("problem-text").replaceChildren(...prose(message));
  $("retry").hidden = !retry;
  $("retry").onclick = retry;
}

export const mayPass = (error) => error.status === 0 || error.status === 429 || error.status >= 500;

export function report(error, retry) {
  if (error.status === 401) askForKey();
  else if (error.name !== "AbortError") complain(error.message, mayPass(error) && retry);
}

function askForKey() {
  if (key.get()) complain("That key was not accepted. Check it and enter it again.");
  key.forget();
  document.querySelector("main").replaceChildren();
  $("forget-key").hidden = true;
  $("unlock").hidden = false;
  $("key").focus();
}

// Makes an event handler of an action. It shows errors, and its button takes no second press meanwhile.
export function guarded(action) {
  return async function handle(event) {
    event?.preventDefault();
    const button = event?.submitter ?? event?.target.closest?.("button");
    if (button?.ariaDisabled) return;
    if (button) button.ariaDisabled = "true";
    clearProblem();
    try {
      await action(event);
    } catch (error) {
      report(error, () => handle(event));
    } finally {
      if (button) button.ariaDisabled = null;
    }
  };
}

$("dismiss").onclick = clearProblem;
