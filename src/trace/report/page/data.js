// Reads what page.cpp wrote. Times are nanoseconds since `trace.origin`.

class Digits {
  static text = byId("items").textContent;

  constructor(at) {
    this.at = at;
  }

  // Exact up to 2^53.
  number() {
    for (let value = 0, scale = 1; ; scale *= 32) {
      const digit = Digits.text.charCodeAt(this.at++) - 63;
      value += (digit & 31) * scale;
      if (!(digit & 32)) return value;
    }
  }

  signed() {
    const isNegative = (Digits.text.charCodeAt(this.at) - 63) & 1;
    const doubled = this.number();
    return isNegative ? -(doubled + 1) / 2 : doubled / 2;
  }

  exactSigned() {
    for (let value = 0n, shift = 0n; ; shift += 5n) {
      const digit = Digits.text.charCodeAt(this.at++) - 63;
      value |= BigInt(digit & 31) << shift;
      if (!(digit & 32)) return value & 1n ? ~(value >> 1n) : value >> 1n;
    }
  }
}

// The first index from `low` at which `sorted` exceeds `value`, or its length.
function firstAbove(sorted, value, low = 0) {
  let high = sorted.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] > value) high = middle;
    else low = middle + 1;
  }
  return low;
}

// Items by start. Their parameters stay in the page's text until a tooltip asks for them.
class Row {
  static empty = new Row(0);

  constructor(length) {
    this.length = length;
    this.start = new Float64Array(length);
    this.end = new Float64Array(length);
    this.reach = new Float64Array(length); // the latest end so far, which is sorted even where items overlap
    this.filled = new Float64Array(length + 1); // the total length of the items before
    this.tag = new Uint32Array(length); // four times the name, plus 1 if still open, or 2 if its end may have been lost
    this.at = new Uint32Array(length);
  }

  static read(digits) {
    const length = digits.number();
    const row = length ? new Row(length) : Row.empty;
    for (let i = 0, start = 0; i < length; i++) {
      start += digits.number();
      row.set(i, start, start + digits.number(), digits.number(), digits.at);
      digits.number();
      digits.number();
    }
    row.open = row.where((tag) => tag & 1);
    row.cut = row.where((tag) => tag & 2);
    return row;
  }

  set(i, start, end, tag, at) {
    this.start[i] = start;
    this.end[i] = end;
    this.reach[i] = i ? Math.max(end, this.reach[i - 1]) : end;
    this.filled[i + 1] = this.filled[i] + (end - start);
    this.tag[i] = tag;
    this.at[i] = at;
  }

  where(isWanted) {
    const kept = [];
    for (let i = 0; i < this.length; i++) if (isWanted(this.tag[i])) kept.push(i);
    const row = kept.length ? new Row(kept.length) : Row.empty;
    kept.forEach((i, place) => row.set(place, this.start[i], this.end[i], this.tag[i], this.at[i]));
    return row;
  }

  only(name) {
    if (this.chosen?.name !== name) this.chosen = { name, row: this.where((tag) => trace.names[tag >>> 2] === name) };
    return this.chosen.row;
  }

  name(i) {
    return trace.names[this.tag[i] >>> 2];
  }

  isUnfinished(i) {
    return (this.tag[i] & 3) !== 0;
  }

  parameters(i) {
    const digits = new Digits(this.at[i]);
    return [digits.exactSigned(), digits.exactSigned()];
  }

  // The item at `time`, or else the nearest within `slack`, or else -1.
  find(time, slack) {
    const next = firstAbove(this.start, time);
    if (next > 0 && this.end[next - 1] >= time) return next - 1;
    const around = firstAbove(this.reach, time);
    if (around < next) return around;
    const before = next > 0 ? time - this.end[next - 1] : Infinity;
    const after = next < this.length ? this.start[next] - time : Infinity;
    if (Math.min(before, after) > slack) return -1;
    return before < after ? next - 1 : next;
  }
}

// Light enough for dark text, and without the red that marks deaths.
const palette = ["#6fa8f5", "#f5b25c", "#62c9a5", "#b79af0", "#f08fb8", "#5ec6e0", "#c3d160", "#d9a182", "#8f9cf7",
                 "#ecd463", "#86cf7a", "#dd92e0"];

// The names come costliest first, and the first get the clearest colours.
function colourNames(names) {
  [...new Set(names)].filter((name) => !name.isWaiting).forEach((name, i) => {
    name.colour = palette[i] ?? `hsl(${25 + ((i * 191.6) % 310)} ${i % 2 ? "60% 78%" : "34% 56%"})`;
  });
}

function readLane(lane, digits, names, role) {
  lane.rows = Array.from({ length: lane.depth }, () => Row.read(digits));
  lane.points = Row.read(digits);
  lane.gaps = Row.read(digits);
  lane.name = names[lane.name];
  lane.label = lane.name?.text ?? `${lane.role === role ? "thread" : lane.role} ${lane.id}`;
  if (lane.kind !== "counter") return;
  // All charts of one counter share a scale, so that ranks can be compared.
  lane.values = Float64Array.from(lane.points.at, (at) => new Digits(at).signed());
  lane.name.least = lane.values.reduce((a, b) => Math.min(a, b), lane.name.least ?? 0);
  lane.name.most = lane.values.reduce((a, b) => Math.max(a, b), lane.name.most ?? 0);
}

// A counter's value may need all 64 bits.
function keepDigits(key, value, context) {
  return ["least", "most", "last"].includes(key) ? BigInt(context?.source ?? value) : value;
}

function readTrace() {
  const metrics = JSON.parse(byId("metrics").textContent, keepDigits);
  const { origin, names, processes } = JSON.parse(byId("layout").textContent);
  const digits = new Digits(0);
  processes.forEach((process, i) => {
    for (const lane of process.lanes) readLane(lane, digits, names, metrics.processes[i].role);
  });

  const byText = new Map(names.map((name) => [name.text, name]));
  const entries = [...metrics.regions, ...metrics.points, ...metrics.counters];
  for (const entry of [...entries, ...metrics.runners?.regions ?? []]) entry.name = byText.get(entry.name);
  const usedNames = [...new Set(entries.map((entry) => entry.name))];
  colourNames([...usedNames, ...names]);
  return {
    ...metrics,
    origin: BigInt(origin),
    length: processes.reduce((most, process) => Math.max(most, process.to), 1000),
    names,
    usedNames,
    processes: processes.map((process, i) => ({ ...metrics.processes[i], ...process })),
  };
}

const trace = readTrace();
