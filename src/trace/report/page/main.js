fillHeading();
fillLegend();
fillTables();
fillRunners();
readTheme();
view.layOut(trace.processes.length > 16);
listenToPointer();
listenToKeys();
listenToButtons();
new ResizeObserver(() => view.fit()).observe(scroller);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  readTheme();
  requestDraw();
});
