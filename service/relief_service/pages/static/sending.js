// Uploads a file as the view's reading options say, and shows how far it has come.

import { upload } from "./api.js";
import { $ } from "./dom.js";

export async function sendTable(file, visit) {
  // A browser will not send a file that was edited after it was chosen, nor a folder.
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error(`${file.name} has changed since you chose it, or is not a file. Choose it again.`);
  });
  const [reading, sending, form] = [$("reading"), $("sending"), new FormData()];
  for (const { name, value } of reading.querySelectorAll("[name]")) if (value) form.append(name, value);
  form.append("file", file);

  const [text, bar, cancel] = sending.children;
  const onProgress = (sent) => {
    text.textContent = `${sent < 1 ? "Uploading" : "Reading"} ${file.name}`;
    if (sent < 1) bar.value = sent;
    else bar.removeAttribute("value");
  };
  const cancelled = new AbortController();
  cancel.onclick = () => cancelled.abort();
  onProgress(0);
  sending.hidden = false;
  try {
    return await upload(form, onProgress, AbortSignal.any([visit, cancelled.signal]));
  } catch (error) {
    if (error.status === 422) reading.open = true;
    throw error;
  } finally {
    sending.hidden = true;
  }
}
