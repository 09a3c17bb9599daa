// What both plots share: a sharp canvas that is painted at most once a frame, and its grid.

import { make } from "./dom.js";

const themed = {};
export const theme = (name) => themed[name] ||= getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export class Plot {
  canvas = make("canvas", { role: "img" });
  element = make("div.plot", this.canvas);
  width = 0;
  height = 0;
  #frame = 0;

  constructor() {
    new ResizeObserver(([{ contentRect }]) => {
      ({ width: this.width, height: this.height } = contentRect);
      this.repaint();
    }).observe(this.element);
  }

  repaint() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      if (!this.width || !this.height) return;
      const { canvas } = this, ratio = this.ratio = Math.min(devicePixelRatio, 2);
      const [width, height] = [this.width, this.height].map((size) => Math.ceil(size * ratio));
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
      const pen = canvas.getContext("2d");
      pen.setTransform(ratio, 0, 0, ratio, 0, 0);
      pen.clearRect(0, 0, this.width, this.height);
      Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle", textAlign: "center", lineWidth: 1 });
      this.paint(pen);
    });
  }

  say(pen, text) {
    Object.assign(pen, { fillStyle: theme("dim"), font: "15px system-ui, sans-serif" });
    pen.fillText(text, this.width / 2, this.height / 2);
  }

  /** `across` and `up` are `[pixel, text]` pairs. */
  grid(pen, { left, top, right, bottom }, across, up) {
    Object.assign(pen, { fillStyle: theme("dim"), strokeStyle: theme("raised") });
    pen.beginPath();
    for (const [x, text] of across) {
      pen.moveTo(x, top);
      pen.lineTo(x, bottom);
      pen.fillText(text, Math.min(x, this.width - pen.measureText(text).width / 2), bottom + 13);
    }
    pen.textAlign = "right";
    for (const [y, text] of up) {
      pen.moveTo(left, y);
      pen.lineTo(right, y);
      pen.fillText(text, left - 8, y, left - 8);
    }
    pen.stroke();
  }
}

/** At most about `most` round values from `low` to `high`. */
export function ticks(low, high, most) {
  const rough = (high - low) / Math.max(most, 2), power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 || 0 }, (_, index) => (first + index) * step);
}
