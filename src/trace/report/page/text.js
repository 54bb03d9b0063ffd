// Numbers as words, and elements. What a trace says reaches the document only as text nodes, never as markup.
"use strict";

const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children) made.append(child);
  return made;
}

const grouped = new Intl.NumberFormat("en").format;
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const percent = new Intl.NumberFormat("en", { style: "percent", minimumFractionDigits: 1 }).format;
const counted = (count, one, many = `${one}s`) => `${grouped(count)} ${count === 1 ? one : many}`;

function scaled(value, units) {
  const [size, unit] = units.find(([size]) => Math.abs(value) >= size * 0.9995) ?? units.at(-1);
  return `${threeDigits(value / size)} ${unit}`;
}

function duration(nanoseconds) {
  return scaled(nanoseconds, [[3600e9, "h"], [60e9, "min"], [1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]]);
}

function amount(value, unit) {
  if (unit !== "bytes") return `${compact(value)} ${unit}`.trim();
  return scaled(value, [[2 ** 40, "TiB"], [2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"], [1, "B"]]);
}

// A time of the page as seconds since the trace's zero, with the digits needed to tell `step` nanoseconds apart.
function moment(time, step = 1) {
  const since = trace.origin + BigInt(Math.round(time));
  const digits = (since < 0n ? -since : since).toString().padStart(10, "0");
  const decimals = 9 - Math.floor(Math.log10(Math.max(step, 1)));
  const fraction = decimals > 0 ? `.${digits.slice(-9).slice(0, decimals)}` : "";
  return `${since < 0n ? "-" : ""}${digits.slice(0, -9)}${fraction} s`;
}

// The reports' sentences have names in backquotes.
function sentence(text) {
  return text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? element("bdi", "name", part) : part));
}

function nameTag(name) {
  const swatch = element("span", "swatch");
  swatch.style.background = cssColourOf(name);
  return element("span", "", swatch, element("bdi", "", name.text));
}

const cssColourOf = (name) => (name.isWaiting ? "var(--waiting)" : name.colour);

function fateOf(process) {
  if (process.state === "running") return "still running";
  if (process.state === "ended") return process.exit_status ? `ended with status ${process.exit_status}` : "ended";
  const open = [...new Set(process.open.map((region) => region.name))];
  return `died, last seen at ${moment(process.to, 1e6)}${open.length ? `, in ${open.join(", ")}` : ""}`;
}
