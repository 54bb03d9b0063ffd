// Finds what is under the pointer, and describes it.

const tooltip = byId("tooltip");

// A heading gives only its process. Anything else also gives a kind, a row and an index in it.
function itemAt(x, y) {
  const band = view.bands[view.bandIndexAt(y)];
  if (!band || y < axisHeight || y < view.yOf(band)) return null;
  const { process, lane } = band;
  if (!lane) return { process, kind: "heading" };
  if (x < view.left) return null;
  const time = view.timeAt(x);
  const slack = 3 * view.timePerPixel;
  const item = (kind, row, i = row.find(time, slack)) => (i < 0 ? null : { process, lane, kind, row, i });
  if (lane.kind === "counter") {
    return time > process.to + slack ? null : item("counter", lane.points, firstAbove(lane.points.start, time) - 1);
  }
  const row = lane.rows[Math.floor((y - view.yOf(band)) / view.rowHeight)];
  const kind = row ? "region" : "point";
  const gap = item("gap", lane.gaps, lane.gaps.find(time, 0));
  return gap ?? item(kind, view.chosenOf(row ?? lane.points)) ?? item(kind, row ?? lane.points);
}

// A title, and pairs of a term and its value.
function describe({ process, lane, kind, row, i }) {
  if (kind === "heading") {
    return [process.label, ["host", process.host], ["pid", process.pid], ["began", moment(process.from, 1e3)],
            ["last seen", moment(process.to, 1e3)], ["state", fateOf(process)],
            ...process.doing.slice(0, 8).map((line, i) => [i ? "" : "doing", line])];
  }
  const [start, end] = [row.start[i], row.end[i]];
  const where = ["on", lane.kind === "thread" ? `${process.label}, ${lane.label}` : process.label];
  if (kind === "gap") return ["Events were lost here", ["start", moment(start)], ["end", moment(end)], where];
  const name = row.name(i);
  const [open, close] = row.parameters(i);
  const withUnit = (value) => `${value} ${name.unit}`.trim();
  if (kind === "point") return [nameTag(name), ["time", moment(start)], ["parameter", withUnit(open)], where];
  if (kind === "counter") return [nameTag(name), ["value", withUnit(open)], ["since", moment(start)], where];
  const isOpen = row.isUnfinished(i);
  return [nameTag(name), ["length", `${isOpen ? "at least " : ""}${duration(end - start)}`], ["start", moment(start)],
          ["end", isOpen ? "unfinished" : moment(end)], ["began with", `${open}`],
          ...(isOpen ? [] : [["ended with", withUnit(close)]]), where];
}

function showTooltip(event) {
  const item = itemAt(event.offsetX, event.offsetY);
  tooltip.hidden = !item;
  if (!item) return;
  const [title, ...pairs] = describe(item);
  const details = pairs.flatMap(([term, value]) => [element("dt", "", term), element("dd", "", value)]);
  tooltip.replaceChildren(element("b", "", title), element("dl", "", ...details));
  // Measured in the corner, where the window's edge does not squeeze it.
  tooltip.style.left = tooltip.style.top = "0";
  const beside = (at, size, room) => `${at + 14 + size <= room ? at + 14 : Math.max(0, at - 14 - size)}px`;
  const { offsetWidth, offsetHeight } = tooltip;
  tooltip.style.left = beside(event.clientX, offsetWidth, document.documentElement.clientWidth);
  tooltip.style.top = beside(event.clientY, offsetHeight, innerHeight);
}

function hideTooltip() {
  tooltip.hidden = true;
}
