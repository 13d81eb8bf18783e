// The table in which each column gets its use and its type.

import { $, counted } from "../dom.js";

const MOST_ROWS = 50;
const FOR_MANY = ["exclude", "covariates"];
const FOR_ONE = ["group", "time"];

export class Roles {
  // By a column's name, the field of the job that names it.
  #uses = new Map();
  #categorical;
  #columns;
  #target;

  constructor(columns, settings, target) {
    this.#columns = columns;
    this.#target = target;
    this.#categorical = new Set(settings.categorical);
    for (const use of [...FOR_MANY, ...FOR_ONE]) {
      for (const name of [settings[use] ?? []].flat()) this.#uses.set(name, use);
    }
    $("roles").open = this.#uses.size + this.#categorical.size > 0 || !!settings.independent_rows;
    $("role-search").oninput = target.onchange = () => this.#list();
    this.#list();
  }

  fields() {
    const named = (use) => [...this.#uses.keys()].filter((name) => this.#uses.get(name) === use && name !== this.#target.value);
    return Object.fromEntries([
      ...FOR_MANY.map((use) => [use, named(use)]),
      ...FOR_ONE.map((use) => [use, named(use)[0] ?? null]),
      ["categorical", [...this.#categorical]],
    ]);
  }

  // Columns that have been set come first, so that none is out of sight in a wide table.
  #list() {
    const [sought, target] = [$("role-search").value.trim().toLowerCase(), this.#target.value];
    const found = this.#columns.filter(({ name }) => name !== target && name.toLowerCase().includes(sought));
    const leads = ({ name }) => this.#uses.has(name) || this.#categorical.has(name) || name.toLowerCase() === sought;
    const shown = [...found.filter(leads), ...found.filter((column) => !leads(column))].slice(0, MOST_ROWS);
    $("roles").querySelector("tbody").replaceChildren(...shown.map((column) => this.#row(column)));
    const hidden = found.length - shown.length;
    $("role-count").textContent = hidden ? `Search to see any of ${counted(hidden, "more column")}.` : "";
  }

  #row({ name, type }) {
    const row = $("role-row").content.firstElementChild.cloneNode(true);
    const [use, kind] = row.querySelectorAll("select");
    row.querySelector("bdi").textContent = name;
    Object.assign(use, { ariaLabel: `Use of ${name}`, value: this.#uses.get(name) ?? "" });
    use.onchange = () => this.#assign(name, use);
    // Text cannot become numbers once it has been read.
    Object.assign(kind, { ariaLabel: `Type of ${name}`, disabled: type === "categorical" });
    kind.value = this.#categorical.has(name) ? "categorical" : type;
    kind.onchange = () => this.#categorical[kind.value === "categorical" ? "add" : "delete"](name);
    return row;
  }

  #assign(name, select) {
    const use = select.value;
    if (FOR_ONE.includes(use)) {
      for (const [other, its] of this.#uses) if (its === use) this.#uses.delete(other);
      for (const other of $("roles").querySelectorAll("select")) if (other !== select && other.value === use) other.value = "";
    }
    if (use) this.#uses.set(name, use);
    else this.#uses.delete(name);
  }
}
