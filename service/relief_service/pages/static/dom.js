// Small helps with the document.

export const $ = (id) => document.getElementById(id);
export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Makes `old` like `fresh` in place, so that focus, typing and open details outlast an update.
// What is marked `data-own` belongs to a script, and is left alone.
export function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.isEqualNode(fresh) || old.dataset?.own !== undefined) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);

  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const [olds, news] = [[...old.childNodes], [...fresh.childNodes]];
  const value = fresh.value;
  news.forEach((node, index) => (olds[index] ? patch(olds[index], node) : old.append(node)));
  olds.slice(news.length).forEach((node) => node.remove());
  if (old.matches("input, select") && old !== document.activeElement) old.value = value;
}

// A part with `data-when="NAME a b"` is shown, and sent, only while the field NAME is a or b.
export function showRelevant(form) {
  const update = () => {
    for (const part of form.querySelectorAll("[data-when]")) {
      const [name, ...values] = part.dataset.when.split(" ");
      part.hidden = !values.includes(form.elements[name].value);
      for (const field of part.querySelectorAll("input, select")) field.disabled = !!field.closest("[hidden]");
    }
  };
  form.addEventListener("change", update);
  update();
}
