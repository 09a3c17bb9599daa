// Sliders that try a point on a model.

import { bar, colours, css, field, make, number, percent, write } from "./dom.js";
import { get, send, serially } from "./link.js";

const MOST_SLIDERS = 256, MOST_BARS = 64;
// A model that is training is asked again this often.
const FOLLOW_MS = 500;
export const QUERIES = ["predictpoint", "transformpoint", "knearest"];

export class Trial {
  #answer = make("p.answer.clip");
  #bars = make("div.bars");
  #sliders = make("div.sliders");
  #remark = make("p.dim");
  #problem = make("p.problem");
  #pick = make("button", { onclick: () => { this.isPicked = true; this.#rebuild({ urgent: true }); } }, "Random row");
  element = make("div.trial", make("div.stack", this.#sliders, this.#pick, this.#remark), make("div.stack", this.#answer, this.#bars, this.#problem));
  #point = [];
  #ranges = [];
  #source;
  #key;
  #version;

  constructor(model, messages) {
    this.model = model;
    this.query = QUERIES.find((name) => name in messages);
    this.hasScores = "scores" in messages;
    // A query may change other types, such as running statistics, so those are asked only by hand.
    this.hasFit = "fit" in messages;
  }

  /** `source` is the data set that gives the sliders their ranges. */
  update(source) {
    const { cols, version, filled } = this.model, width = this.hasFit && !filled ? 0 : cols || source?.cols || 0;
    this.#source = source?.size && source.cols === width ? source.name : undefined;
    this.#pick.hidden = !this.#source;
    const key = `${width} ${this.#source}`;
    if (key !== this.#key) {
      Object.assign(this, { width, isPicked: false });
      this.#rebuild();
    } else if (this.hasFit && version !== this.#version && !this.#problem.textContent) this.#ask();
    [this.#key, this.#version] = [key, version];
  }

  #rebuild = serially(async () => {
    const { width } = this, filled = (value) => Array(width).fill(value);
    const found = this.#source && await get("columns", { set: this.#source }).then((reply) => reply.json(), () => null);
    const { low, high, row, id } = found?.row.length === width ? found : { low: filled(0), high: filled(1), row: filled(0.5) };
    this.#point = row;
    this.#sliders.replaceChildren(...row.slice(0, MOST_SLIDERS).map((value, column) => {
      const min = Math.min(low[column], value), max = Math.max(high[column], value);
      const slider = make("input", { type: "range", step: "any", min, max: max > min ? max : min + 1, value });
      const labelled = field(`in ${column}: ${number(value)}`, slider);
      slider.oninput = () => {
        row[column] = slider.valueAsNumber;
        write(labelled.firstChild, `in ${column}: ${number(row[column])}`);
        this.#ask({ urgent: true });
      };
      return labelled;
    }));
    const origin = id === undefined ? "Choose inputs of this width above, and the sliders take their ranges." : `From the row ${id}.`;
    const rest = width > MOST_SLIDERS ? ` Only the first ${MOST_SLIDERS} values have sliders.` : "";
    const prompt = this.hasFit ? "" : " It answers when you move a slider.";
    write(this.#remark, width ? origin + rest + prompt : "Once it is fitted, sliders here try a point.");
    if (this.hasFit || this.isPicked) this.#ask({ urgent: true });
  });

  #ask = serially(async () => {
    const { name } = this.model, point = this.#point;
    if (!point.length || point.length !== this.width) return this.#show([]);
    try {
      const values = await send(name, this.query, ...point);
      if (values) this.#show(values, this.hasScores && await send(name, "scores", ...point));
    } catch (error) {
      this.#show([]);
      write(this.#problem, error.message);
    }
  }, () => FOLLOW_MS);

  #show(values, scores) {
    write(this.#problem, "");
    const isPoint = !scores && this.query !== "knearest" && values.length > 1 && values.every((each) => typeof each === "number");
    write(this.#answer, isPoint ? "" : values.map((each) => typeof each === "string" || Number.isInteger(each) ? each : number(each, 4)).join(" "));
    this.#bars.replaceChildren(...scores ? scoreBars(scores) : isPoint ? this.#valueBars(values) : []);
  }

  /** Each within the range that it has had so far. */
  #valueBars(values) {
    return values.slice(0, MOST_BARS).map((value, column) => {
      const [low, high] = this.#ranges[column] ?? [0, 1], range = this.#ranges[column] = [Math.min(low, value), Math.max(high, value)];
      return bar(`out ${column}`, number(value, 4), (value - range[0]) / (range[1] - range[0]), "var(--train)");
    });
  }
}

function scoreBars(scores) {
  const pairs = scores.flatMap((label, at) => at % 2 ? [] : [[String(label), scores[at + 1]]]);
  const palette = colours(pairs.map(([label]) => label)), best = new Map(pairs.sort((a, b) => b[1] - a[1]).slice(0, MOST_BARS));
  return [...palette].filter(([label]) => best.has(label))
    .map(([label, colour]) => bar(label, percent(best.get(label)), best.get(label), css(colour)));
}
