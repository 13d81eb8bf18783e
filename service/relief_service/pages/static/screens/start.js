// The first screen: take a file.

import { $ } from "../dom.js";
import { guarded } from "../messages.js";
import { sendTable } from "../sending.js";
import { address, go } from "../view.js";

// It outlives the screen, so that a file that was read wrongly can be read again.
let chosen;

export async function start(view, signal) {
  const form = view.querySelector("form");
  const read = async () => go(`tables/${(await sendTable(chosen, signal)).id}`);
  const offerAgain = () => Object.assign($("read-again"), { textContent: `Read ${chosen.name} again`, hidden: false });
  const choose = (file) => {
    chosen = file;
    // Options that are out of sight were meant for an earlier file.
    if (!$("reading").open) form.reset();
    offerAgain();
    guarded(read)();
  };

  $("reading").open = address().query.has("misread");
  if (chosen && $("reading").open) offerAgain();
  form.onsubmit = guarded(() => (chosen ? read() : $("file").click()));
  $("file").onchange = () => {
    const [file] = $("file").files;
    $("file").value = ""; // or choosing the same file again, once mended, would do nothing
    if (file) choose(file);
  };

  // A file that lands beside the box counts too. The browser would otherwise leave the page for it.
  const drop = (event) => {
    event.preventDefault();
    if (event.dataTransfer.files.length) choose(event.dataTransfer.files[0]);
  };
  addEventListener("dragover", (event) => event.preventDefault(), { signal });
  addEventListener("drop", drop, { signal });
}
