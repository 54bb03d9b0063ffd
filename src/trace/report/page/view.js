// What part of the trace is shown, and where on the canvas each thing lies.

const canvas = byId("timeline");
const scroller = byId("scroller");
const axisHeight = 24;
const rightMargin = 12;

const view = {
  from: 0,
  to: trace.length,
  width: 0,
  height: 0,
  left: 0, // where the labels end and the times begin
  right: 0,
  highlighted: null, // a name
  rowHeight: 0,
  bands: [], // each process's heading, and then its lanes
  bottoms: [],

  get timePerPixel() {
    return (this.to - this.from) / (this.right - this.left);
  },

  xOf(time) {
    return this.left + (time - this.from) / this.timePerPixel;
  },

  timeAt(x) {
    return this.from + (x - this.left) * this.timePerPixel;
  },

  yOf(band) {
    return band.top - Math.round(scroller.scrollTop);
  },

  bandIndexAt(y) {
    return firstAbove(this.bottoms, y + Math.round(scroller.scrollTop));
  },

  limit(span) {
    return Math.min(Math.max(span, 50, trace.length * 1e-12), trace.length);
  },

  show(from, span) {
    this.from = Math.max(0, Math.min(from, trace.length - this.limit(span)));
    this.to = this.from + this.limit(span);
    requestDraw();
  },

  // Keeps the time at `x` in its place.
  zoom(factor, x = (this.left + this.right) / 2) {
    const span = this.limit((this.to - this.from) * factor);
    this.show(this.timeAt(x) - (span * (x - this.left)) / (this.right - this.left), span);
  },

  pan(pixels) {
    this.show(this.from + pixels * this.timePerPixel, this.to - this.from);
  },

  layOut(isCompact) {
    const size = isCompact
      ? { heading: 15, row: 3, points: 3, counter: 8, space: 1 }
      : { heading: 22, row: 16, points: 14, counter: 34, space: 4 };
    let top = axisHeight;
    this.bands = [];
    const add = (band, height) => {
      this.bands.push({ ...band, top, height });
      top += height + size.space;
    };
    for (const process of trace.processes) {
      process.top = top;
      add({ process }, size.heading);
      for (const lane of process.lanes) {
        const ofRegions = lane.depth * size.row + (lane.points.length || !lane.depth ? size.points : 0);
        add({ process, lane }, lane.kind === "counter" ? size.counter : ofRegions);
      }
    }
    this.rowHeight = size.row;
    this.bottoms = this.bands.map((band) => band.top + band.height);
    byId("extent").style.height = `${top}px`;
    byId("compact").setAttribute("aria-pressed", isCompact);
    this.fit();
  },

  // The canvas is only as large as its window, however many lanes there are.
  fit() {
    this.width = scroller.clientWidth;
    this.height = scroller.clientHeight;
    this.left = Math.round(Math.min(180, this.width / 4));
    this.right = Math.max(this.left + 1, this.width - rightMargin);
    canvas.style.width = `${this.width}px`;
    canvas.style.height = `${this.height}px`;
    canvas.width = Math.round(this.width * devicePixelRatio);
    canvas.height = Math.round(this.height * devicePixelRatio);
    draw();
  },

  // A highlighted name's items are the only ones that count.
  chosenOf(row) {
    return this.highlighted ? row.only(this.highlighted) : row;
  },
};
