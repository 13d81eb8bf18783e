// The first screen: take a file, and list what was done before.

import { article, upload } from "./api.js";
import { $, all, guarded, leave, show, showProgress } from "./screen.js";

let chosen;

export async function showStart(signal) {
  $("recent").replaceChildren(await article("recent", signal));
  for (const time of all("#recent time")) {
    const format = { dateStyle: "medium", timeStyle: "short" };
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, format);
  }
  show("start");
}

async function read() {
  // A browser will not send a file that was edited after it was chosen, nor a folder.
  await chosen.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error(`${chosen.name} has changed since you chose it, or is not a file. Choose it again.`);
  });
  const form = new FormData($("reading-form"));
  form.append("file", chosen);
  const onProgress = (sent) =>
    sent < 1 ? showProgress("Uploading", chosen.name, sent) : showProgress("Reading", chosen.name);
  onProgress(0);
  $("cancel").onclick = () => {
    leave();
    show("start");
  };
  try {
    location.hash = (await upload(form, onProgress, leave())).id;
  } catch (error) {
    if (error.name !== "AbortError") show("start");
    if (error.status === 422) $("reading").open = true;
    throw error;
  }
}

const choose = (file) =>
  guarded(() => {
    chosen = file;
    // Options that are out of sight were meant for an earlier file.
    if (!$("reading").open) $("reading-form").reset();
    $("read-again").textContent = `Read ${file.name} again`;
    $("read-again").hidden = false;
    return read();
  })();

$("file").onchange = () => {
  const [file] = $("file").files;
  $("file").value = ""; // or choosing the same file again, once mended, would do nothing
  if (file) choose(file);
};

// A file that lands beside the box counts too. The browser would otherwise leave the page for it.
window.ondragover = (event) => event.preventDefault();
window.ondrop = (event) => {
  const [file] = event.dataTransfer.files;
  if (!file) return;
  event.preventDefault();
  if (!$("start").hidden) choose(file);
};

$("reading-form").onsubmit = guarded(() => (chosen ? read() : $("file").click()));
$("misread").onclick = () => void ($("reading").open = true);
