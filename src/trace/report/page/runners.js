// The section on a job whose runners pull tasks.

// Of many cycles, a bar stands for the longest of several.
function fillCycles(cycles) {
  const each = Math.ceil(cycles.length / 200);
  const longest = trace.ensemble.cycle_length.longest;
  for (let first = 0; first < cycles.length; first += each) {
    const cycle = cycles.slice(first, first + each).reduce((a, b) => (b.seconds > a.seconds ? b : a));
    const column = element("div");
    column.style.height = `${100 * cycle.seconds / (longest || 1)}%`;
    column.title = `Cycle ${grouped(cycle.cycle)}: ${duration(cycle.seconds * 1e9)}`;
    byId("cycles").append(column);
  }
  byId("cycles").nextElementSibling.textContent =
    `The length of each cycle from ${grouped(cycles[0].cycle)} to ${grouped(cycles.at(-1).cycle)}, up to ${duration(longest * 1e9)}`;
  byId("cycles").parentElement.hidden = false;
}

function fillRunners() {
  if (!trace.runners) return;
  byId("runners").hidden = false;
  byId("runners").firstElementChild.textContent = trace.ensemble ? "Ensemble" : "Runners";
  for (const [title, text] of Object.entries(trace.runners.in_words)) {
    byId("facts").append(element("dt", "quiet", title), element("dd", "", text));
  }
  if (trace.ensemble?.cycles.length) fillCycles(trace.ensemble.cycles);
  fillTable("runner-regions", trace.runners.regions, [...nameColumns("Region"), ...regionColumns]);
}
