// The wheel, the pointer, the keys, the buttons and the legend.

const zoomIn = () => view.zoom(1 / 2);
const zoomOut = () => view.zoom(2);
const reset = () => view.show(0, trace.length);

function onWheel(event) {
  if (event.offsetX < view.left) return; // over the labels, the wheel scrolls
  event.preventDefault();
  const pixelsPerUnit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
  const [across, down] = [event.deltaX * pixelsPerUnit, event.deltaY * pixelsPerUnit];
  if (event.shiftKey || Math.abs(across) > Math.abs(down)) view.pan(across || down);
  else view.zoom(2 ** (down / 240), event.offsetX);
  hideTooltip();
}

function onDoubleClick(event) {
  const item = itemAt(event.offsetX, event.offsetY);
  if (item?.kind !== "region") return;
  const [start, end] = [item.row.start[item.i], item.row.end[item.i]];
  const span = view.limit((end - start) * 1.2);
  view.show((start + end - span) / 2, span);
}

function listenToPointer() {
  let held = null;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    held = event;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("lostpointercapture", () => (held = null));
  canvas.addEventListener("pointermove", (event) => {
    if (!held) return showTooltip(event);
    hideTooltip();
    view.pan(held.clientX - event.clientX);
    scroller.scrollTop += held.clientY - event.clientY;
    held = event;
  });
  canvas.addEventListener("pointerleave", hideTooltip);
  canvas.addEventListener("wheel", onWheel, { passive: false });
  canvas.addEventListener("dblclick", onDoubleClick);
  scroller.addEventListener("scroll", requestDraw);
}

function listenToKeys() {
  const actions = new Map([
    ["+", zoomIn], ["=", zoomIn], ["w", zoomIn], ["-", zoomOut], ["s", zoomOut], ["0", reset],
    ["ArrowLeft", () => view.pan(-100)], ["a", () => view.pan(-100)],
    ["ArrowRight", () => view.pan(100)], ["d", () => view.pan(100)],
    ["Escape", () => highlight(null)],
  ]);
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !actions.has(event.key)) return;
    event.preventDefault();
    hideTooltip();
    actions.get(event.key)();
  });
}

function listenToButtons() {
  byId("zoom-in").addEventListener("click", zoomIn);
  byId("zoom-out").addEventListener("click", zoomOut);
  byId("reset").addEventListener("click", reset);
  byId("compact").addEventListener("click", () => view.layOut(byId("compact").ariaPressed !== "true"));
}

function highlight(chosen) {
  view.highlighted = chosen;
  for (const name of trace.usedNames) name.button.setAttribute("aria-pressed", name === chosen);
  requestDraw();
}

function fillLegend() {
  for (const name of trace.usedNames) {
    name.button = element("button", "", nameTag(name));
    name.button.addEventListener("click", () => highlight(view.highlighted === name ? null : name));
    byId("legend").append(name.button);
  }
  highlight(null);
}
