// Talks to the service, with the key if there is one. Paths are relative, so a proxy may add a prefix.

const KEY = "relief-api-key";
const UNREACHABLE = "The service cannot be reached. Check that it is running.";

export const key = {
  get: () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY),
  set: (value, lasting) => (lasting ? localStorage : sessionStorage).setItem(KEY, value),
  forget: () => [sessionStorage, localStorage].forEach((storage) => storage.removeItem(KEY)),
};

// The status is 0 where no answer came.
export class Problem extends Error {
  constructor(status, detail) {
    super(detail ?? (status ? `The service answered with status ${status}.` : UNREACHABLE));
    this.status = status;
  }
}

const authorization = () => (key.get() ? { Authorization: `Bearer ${key.get()}` } : {});

async function send(path, options = {}) {
  const headers = { ...authorization(), ...options.headers };
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Problem(0);
  });
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const body = await response.json().catch(() => ({}));
  throw new Problem(response.status, body.detail);
}

export async function call(method, path, body) {
  const json = body !== undefined && { headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await send(path, { method, ...json });
  return response.status === 204 ? null : response.json();
}

export async function fetchView(address) {
  const html = await (await send(`views/${address}`)).text();
  return new DOMParser().parseFromString(html, "text/html").body.firstElementChild;
}

// A plain link could not carry the key.
export async function download(path, name) {
  const href = URL.createObjectURL(await (await send(path)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Unlike fetch, XMLHttpRequest tells how much has been sent.
export function upload(form, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", "v1/datasets");
    request.responseType = "json";
    for (const header of Object.entries(authorization())) request.setRequestHeader(...header);
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.onloadend = () => {
      if (signal.aborted) reject(signal.reason);
      else if (request.status === 201) resolve(request.response);
      else reject(new Problem(request.status, request.response?.detail));
    };
    signal.addEventListener("abort", () => request.abort());
    request.send(form);
  });
}
