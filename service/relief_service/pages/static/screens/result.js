// A job's result: move the cut, or leave a column out and score again.

import { call } from "../api.js";
import { $, counted } from "../dom.js";
import { guarded } from "../messages.js";
import { amendQuery, go } from "../view.js";

const SLIDER_STEPS = 1000;

export async function result(view, signal) {
  const settings = JSON.parse(view.dataset.settings);
  const scoreWithout = async (names) => {
    const exclude = [...(settings.exclude ?? []), ...names];
    go(`jobs/${(await call("POST", "v1/jobs", { ...settings, exclude })).id}`);
  };
  view.onclick = (event) => {
    const names = event.target.closest("[data-exclude]")?.dataset.exclude;
    if (names) guarded(() => scoreWithout(JSON.parse(names)))(event);
  };
  offerCut($("cut"), $("cut-number"), view.parentElement, signal);
}

function offerCut(slider, number, main, signal) {
  const columns = Number(number.max);
  // On a wide table the slider is logarithmic, or the first few columns could not be told apart.
  const isWide = columns > SLIDER_STEPS;
  const countAt = (step) => (isWide ? Math.round(columns ** (step / SLIDER_STEPS)) : Math.max(step, 1));
  const stepOf = (count) => (isWide ? (SLIDER_STEPS * Math.log(count || 1)) / Math.log(columns) : count);
  const describe = (count) => {
    slider.ariaValueText = counted(count, "column");
    $("cut-text").textContent = `keeping ${count.toLocaleString("en")} of ${counted(columns, "column")}`;
  };
  const place = () => {
    const kept = Number(number.defaultValue);
    // Several steps may mean one count, and an arrow key must be able to get past them.
    if (countAt(slider.valueAsNumber) !== kept || !isWide) slider.value = stepOf(kept);
    describe(kept);
  };
  const keep = (count) => amendQuery({ rule: count && "top_k", value: count, max_correlation: null });

  slider.max = Math.min(columns, SLIDER_STEPS);
  main.addEventListener("shown", place, { signal });
  slider.oninput = () => describe((number.value = countAt(slider.valueAsNumber)));
  slider.onchange = guarded(() => keep(countAt(slider.valueAsNumber)));
  number.onchange = guarded(() => keep((number.value = Math.min(Math.max(Math.round(number.value), 1), columns))));
  $("cut-reset").onclick = guarded(() => keep(null));
}
