// The heading, the notices and the tables.

function fillHeading() {
  const hosts = new Set(trace.processes.map((process) => process.host)).size;
  const zero = new Date(trace.zero_unix_ns / 1e6).toISOString().slice(0, 19).replace("T", " ");
  byId("overview").textContent = [
    `${counted(trace.processes.length, "process", "processes")} on ${counted(hosts, "host")}`,
    duration(trace.seconds * 1e9), counted(trace.events, "event"), `time zero is ${zero} UTC`,
  ].join(" · ");
  byId("bottleneck").append(...sentence(trace.bottleneck));

  const notice = (kind, text) => byId("notices").append(element("li", kind, element("span", "", ...sentence(text))));
  for (const process of trace.processes) {
    if (process.state === "died" || process.exit_status) notice("death", `${process.label} ${fateOf(process)}.`);
  }
  const running = trace.processes.filter((process) => process.state === "running").length;
  if (running) notice("running", `${counted(running, "process was", "processes were")} still running.`);
  for (const straggler of trace.stragglers) notice("straggler", straggler);
  if (trace.dropped) notice("warning", `The trace lacks ${counted(trace.dropped, "dropped event")}.`);
  for (const warning of trace.warnings) notice("warning", warning);
}

// Each part is a share and a colour.
function bar(...parts) {
  return element("div", "bar", ...parts.map(([share, colour]) => {
    const part = element("div");
    Object.assign(part.style, { width: `${100 * share}%`, background: colour });
    return part;
  }));
}

const textColumn = (title, cellOf) => ({ title, cellOf, style: "" });
const numberColumn = (title, cellOf) => ({ title, cellOf, style: "number" });

// Leaves out a column with nothing in it, and a section with no rows.
function fillTable(id, entries, allColumns) {
  const columns = allColumns.filter(({ cellOf }) => entries.some((entry) => cellOf(entry) !== ""));
  const body = element("tbody");
  for (const entry of entries) {
    body.append(element("tr", "", ...columns.map(({ style, cellOf }) => element("td", style, cellOf(entry)))));
  }
  const head = element("thead", "", element("tr", "", ...columns.map(({ style, title }) => element("th", style, title))));
  byId(id).append(element("table", "", head, body));
  byId(id).parentElement.hidden = entries.length === 0;
}

function linkTo(process) {
  const link = element("button", "", process.label);
  link.addEventListener("click", () => {
    scroller.scrollTop = process.top - axisHeight;
    scroller.scrollIntoView({ block: "nearest" });
  });
  return link;
}

const inSeconds = (key) => (entry) => duration(entry[key] * 1e9);
const ofFinished = (key) => (region) => (region.count > region.unfinished ? inSeconds(key)(region) : "");
const inUnit = (key, suffix) => (entry) => (entry.unit ? amount(entry[key], entry.unit) + suffix : "");
const nameColumns = (title) => [
  textColumn(title, (entry) => nameTag(entry.name)),
  textColumn("Role", (entry) => entry.role),
];
const countColumn = numberColumn("Count", (entry) => grouped(entry.count));
const amountColumns = [numberColumn("Amount", inUnit("amount", "")), numberColumn("Rate", inUnit("amount_per_second", "/s"))];
const regionColumns = [
  numberColumn("Total", inSeconds("total")),
  countColumn,
  numberColumn("Unfinished", (region) => (region.unfinished ? grouped(region.unfinished) : "")),
  numberColumn("p50", ofFinished("p50")),
  numberColumn("p99", ofFinished("p99")),
  ...amountColumns,
];

function fillTables() {
  // Matched regions belong to no thread, so they have no share of the threads' time.
  const ofThreads = trace.regions.filter((region) => !region.matched).sort((a, b) => b.own - a.own);
  const ifOfThread = (cellOf) => (region) => (region.matched ? "" : cellOf(region));
  const threadSeconds = trace.processes.reduce((sum, process) => sum + process.thread_seconds, 0) || 1;
  const ownBar = (region) => bar([region.own / (ofThreads[0].own || 1), cssColourOf(region.name)]);
  fillTable("regions", [...ofThreads, ...trace.regions.filter((region) => region.matched)], [
    ...nameColumns("Region"),
    textColumn("Own time, without nested regions", ifOfThread(ownBar)),
    numberColumn("Share", ifOfThread((region) => percent(region.own / threadSeconds))),
    numberColumn("Own", ifOfThread(inSeconds("own"))),
    ...regionColumns,
  ]);
  fillTable("ranks", trace.processes, [
    textColumn("Process", linkTo),
    textColumn("Host", (process) => process.host),
    textColumn("Busy and idle", (process) => bar([process.busy, "var(--accent)"], [process.idle, "var(--waiting)"])),
    numberColumn("Busy", (process) => percent(process.busy)),
    numberColumn("Idle", (process) => percent(process.idle)),
    numberColumn("In no region", (process) => percent(process.untraced)),
    numberColumn("Lived", (process) => duration(process.to - process.from)),
    numberColumn("Events dropped", (process) => (process.dropped ? grouped(process.dropped) : "")),
    textColumn("State", fateOf),
  ]);
  fillTable("points", trace.points, [
    ...nameColumns("Point"), countColumn, numberColumn("Frequency", (point) => `${compact(point.per_second)}/s`), ...amountColumns,
  ]);
  const exact = (key) => (counter) => `${grouped(counter[key])} ${counter.name.unit}`.trim();
  fillTable("counters", trace.counters, [
    ...nameColumns("Counter"), countColumn,
    numberColumn("Least", exact("least")), numberColumn("Most", exact("most")), numberColumn("Last", exact("last")),
  ]);
}
