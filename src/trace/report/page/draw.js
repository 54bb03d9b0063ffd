// Paints the visible lanes. The work is bounded by the pixels, not by the events.

const pen = canvas.getContext("2d");
const theme = {};
const font = "11px system-ui, sans-serif";
const faded = 0.15;

function readTheme() {
  const style = getComputedStyle(document.documentElement);
  for (const key of ["card", "band", "line", "ink", "quiet", "waiting", "death", "warning"]) {
    theme[key] = style.getPropertyValue(`--${key}`);
  }
  theme.stripes = new Map([theme.death, theme.warning, theme.quiet].map((colour) => [colour, stripes(colour)]));
}

function stripes(colour) {
  const tile = new OffscreenCanvas(8, 8).getContext("2d");
  tile.fillStyle = colour;
  for (let i = 0; i < 8; i++) tile.fillRect(i, 7 - i, 1, 1);
  return pen.createPattern(tile.canvas, "repeat");
}

const colourOf = (name) => (name.isWaiting ? theme.waiting : name.colour);
const clampedX = (time) => Math.max(view.left, Math.min(view.right, view.xOf(time)));

function box(colour, x, y, width, height, alpha = 1) {
  pen.globalAlpha = alpha;
  pen.fillStyle = colour;
  pen.fillRect(x, y, width, height);
  pen.globalAlpha = 1;
}

// Cuts the text to its room, and returns the width used.
function write(text, colour, x, y, room) {
  if (room < 20) return 0;
  let shown = text.slice(0, room / 3);
  let width = pen.measureText(shown).width;
  for (let kept = shown.length; width > room && kept > 0; width = pen.measureText(shown).width) {
    kept = Math.floor((kept * room) / width);
    shown = `${text.slice(0, kept)}…`;
  }
  pen.fillStyle = colour;
  pen.fillText(shown, x, y + 0.5);
  return width;
}

// Calls `visit(i, x, width, cover)` at most once a pixel. Items too small to see share a pixel, which stands for the
// one in the middle of their time, and whose `cover` is the share of it that they fill.
function forEachVisible(row, visit) {
  const timePerPixel = view.timePerPixel;
  let i = firstAbove(row.reach, view.from - timePerPixel / 2);
  for (let x = view.left; i < row.length && row.start[i] <= view.to && x <= view.right; ) {
    x = Math.max(x, Math.floor(view.xOf(row.start[i])));
    const width = Math.round(clampedX(row.reach[i])) - x;
    if (width > 2) {
      visit(i++, x, width, 1);
      x += width;
    } else {
      const next = firstAbove(row.reach, view.timeAt(x + 1), i);
      const last = Math.max(i, next - 1);
      const filled = row.filled[last + 1] - row.filled[i];
      const middle = firstAbove(row.filled, row.filled[i] + filled / 2, i) - 1;
      const taken = next > i ? 1 : Math.max(1, width);
      visit(Math.min(middle, last), x, taken, Math.min(1, filled / timePerPixel));
      x += taken;
      i = last + 1;
    }
  }
}

function drawRegions(row, y, alpha) {
  const height = view.rowHeight > 4 ? view.rowHeight - 1 : view.rowHeight;
  let run = { x: 0, width: 0 }; // of pixels that look alike
  const flush = () => run.width && box(run.colour, run.x, y, run.width, height, run.alpha);
  forEachVisible(row, (i, x, width, cover) => {
    const name = row.name(i);
    const colour = colourOf(name);
    if (width > 3) {
      box(colour, x, y, width - 1, height, alpha);
      if (height > 10 && alpha === 1) write(name.text, name.isWaiting ? theme.ink : "#141a24", x + 4, y + height / 2, width - 9);
      return;
    }
    const strength = cover > 0.5 || view.highlighted ? alpha : 0.55;
    if (run.colour === colour && run.alpha === strength && run.x + run.width === x) {
      run.width += width;
    } else {
      flush();
      run = { x, width, colour, alpha: strength };
    }
  });
  flush();
}

function drawPoints(row, y, alpha) {
  const height = view.rowHeight > 4 ? 10 : view.rowHeight;
  forEachVisible(row, (i, x) => box(colourOf(row.name(i)), x, y + (height > 4 ? 2 : 0), 2, height, alpha));
}

function drawHighlighted(drawRow, row, y) {
  if (view.highlighted) drawRow(row, y, faded);
  drawRow(view.chosenOf(row), y, 1);
}

function drawStriped(row, colour, y, height) {
  forEachVisible(row, (i, x, width) => {
    box(theme.stripes.get(colour), x, y, width, height, 0.6);
    if (row.end[i] <= view.to) box(colour, x + width - 1, y, 2, height);
  });
}

// A value holds until the next. Each pixel shows the whole range of its values, so that no peak is missed.
function drawCounter({ lane, process, height }, y) {
  const { name, values, points } = lane;
  const level = (value) => y + Math.round(((name.most - value) / (name.most - name.least || 1)) * (height - 2));
  const [area, line] = [new Path2D(), new Path2D()];
  const end = clampedX(process.to);
  let next = firstAbove(points.start, view.from);
  for (let x = view.left; x <= end; ) {
    let [least, most] = next > 0 ? [values[next - 1], values[next - 1]] : [Infinity, -Infinity];
    const first = next;
    for (const until = view.timeAt(x + 1); next < points.length && points.start[next] < until; next++) {
      if (values[next] < least) least = values[next];
      if (values[next] > most) most = values[next];
    }
    const change = next < points.length ? Math.min(view.xOf(points.start[next]), end) : end;
    const width = next > first ? 1 : Math.max(1, Math.floor(change) - x);
    if (least <= most) {
      area.rect(x, level(most), width, level(0) - level(most) + 1);
      line.rect(x, level(most), width, level(least) - level(most) + 1.5);
    }
    x += width;
  }
  const alpha = view.highlighted && view.highlighted !== name ? faded : 1;
  pen.fillStyle = colourOf(name);
  pen.globalAlpha = alpha * 0.3;
  pen.fill(area);
  pen.globalAlpha = alpha;
  pen.fill(line);
  pen.globalAlpha = 1;
  if (height > 28) write(`up to ${amount(name.most, name.unit)}`, theme.quiet, 10, y + 22, view.left - 16);
}

function drawLane(band, y) {
  const { lane, height } = band;
  if (view.rowHeight > 10) write(lane.label, theme.quiet, 10, y + 8, view.left - 16);
  if (lane.kind === "counter") return drawCounter(band, y);
  if (lane.isCrowded && view.rowHeight > 10) write("and more, overlaid", theme.warning, 10, y + height - 8, view.left - 16);
  lane.rows.forEach((row, depth) => {
    const top = y + depth * view.rowHeight;
    drawHighlighted(drawRegions, row, top);
    drawStriped(row.cut, theme.warning, top, view.rowHeight - 1);
    drawStriped(row.open, band.process.state === "died" ? theme.death : theme.quiet, top, view.rowHeight - 1);
  });
  drawHighlighted(drawPoints, lane.points, y + lane.depth * view.rowHeight);
  drawStriped(lane.gaps, theme.warning, y, height);
}

function drawHeading({ process, height }, y) {
  box(theme.band, 0, y, view.width, height);
  pen.font = `bold ${font}`;
  const x = Math.max(view.left, 14 + write(process.label, theme.ink, 6, y + height / 2, view.width / 2));
  pen.font = font;
  const after = x + 14 + write(`${process.host} · ${percent(process.busy)} busy`, theme.quiet, x, y + height / 2, view.width / 3);
  if (process.state === "ended" && !process.exit_status) return;
  const colour = process.state === "running" ? theme.quiet : theme.death;
  write(fateOf(process), colour, after, y + height / 2, view.right - after);
}

function drawDeath({ process, height }, y) {
  if (process.state !== "died" || process.to > view.to) return;
  const x = Math.round(clampedX(process.to));
  const bottom = height + (view.rowHeight > 4 ? 4 : 1);
  box(theme.death, x, y + height - bottom, view.width - x, bottom, 0.07);
  if (process.to >= view.from) box(theme.death, x - 1, y + height - bottom, 2, bottom);
}

// Round times since the trace's zero, far enough apart for their labels.
function axisTicks() {
  const least = Math.max(1, view.timePerPixel * (pen.measureText(moment(view.to, view.timePerPixel * 100)).width + 45));
  const power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].map((times) => times * power).find((size) => size >= least);
  const phase = Number(trace.origin % BigInt(step));
  const ticks = [];
  for (let time = Math.ceil((view.from + phase) / step) * step - phase; time <= view.to; time += step) {
    ticks.push({ x: Math.round(view.xOf(time)), label: moment(time, step) });
  }
  return ticks;
}

function draw() {
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.font = font;
  pen.textBaseline = "middle";
  box(theme.card, 0, 0, view.width, view.height);
  const ticks = axisTicks();
  for (const { x } of ticks) box(theme.line, x, 0, 1, view.height);
  for (const band of view.bands.slice(view.bandIndexAt(axisHeight), view.bandIndexAt(view.height) + 1)) {
    (band.lane ? drawLane : drawHeading)(band, view.yOf(band));
    if (band.lane) drawDeath(band, view.yOf(band));
  }
  box(theme.card, 0, 0, view.width, axisHeight);
  for (const { x, label } of ticks) {
    box(theme.line, x, 4, 1, axisHeight - 4);
    if (x + 4 + pen.measureText(label).width < view.width) write(label, theme.quiet, x + 4, 11, view.width);
  }
  const span = view.to - view.from;
  byId("range").value = `${moment(view.from, span / 100)} to ${moment(view.to, span / 100)} (${duration(span)})`;
}

let pendingFrame = 0;

function requestDraw() {
  cancelAnimationFrame(pendingFrame);
  pendingFrame = requestAnimationFrame(draw);
}
