// The pane of any object that is not a set. It shows what the type's declarations allow.

import { Attributes } from "./attributes.js";
import { chooser, field, make, number, whole, write } from "./dom.js";
import { Evaluation } from "./evaluation.js";
import { send } from "./link.js";
import { LossPlot } from "./loss.js";
import { QUERIES, Trial } from "./trial.js";

const TRANSPORT = { fit: "Fit", autofit: "Autofit", pause: "Pause", resume: "Resume", stop: "Stop", undo: "Undo", redo: "Redo" };
const JUDGING = { evaluate: "Evaluate", crossvalidate: "Cross-validate" };
const REASONS = { early: "Validation stopped improving.", target: "It reached the target loss." };
const capital = (word) => word[0].toUpperCase() + word.slice(1);

export function showState(element, object, declared) {
  const isAtRest = "fit" in declared.messages && (object.state ?? "idle") === "idle";
  const state = isAtRest ? object.filled ? "fitted" : "not fitted" : object.state ?? "";
  write(element, element.dataset.state = state);
}

export class ModelPane {
  #state = make("span.state.push");
  #summary = make("p.dim.clip");
  #problem = make("p.problem", { role: "alert" });
  #buttons = new Map();
  #tabs = new Map();
  #drawer = make("div.drawer");
  #tab;
  #evaluated;

  constructor(model, objects, declared) {
    Object.assign(this, { model, objects, declared });
    const { messages } = declared, offered = (names) => Object.keys(names).filter((name) => name in messages);
    const buttons = (names) => offered(names).map((name) => this.#button(name, names[name]));
    const hasQuery = QUERIES.some((name) => name in messages);
    const sets = (messages.fit ?? messages.evaluate)?.sets ?? (hasQuery ? [{ name: "inputs", types: ["dataset"] }] : []);
    this.menus = sets.map((set) => ({ ...set, menu: chooser(() => this.update()) }));
    this.parts = [
      make("div", make("div.row", make("h2", model.name), make("span.dim", { title: declared.doc }, model.type), this.#state), this.#summary),
      ..."pause" in messages ? this.#lossParts() : [],
      make("div.row.transport", ...buttons(TRANSPORT)),
      make("div.row", ...this.menus.map(({ name, menu }) => field(capital(name), menu))),
      this.#problem,
    ];
    if (hasQuery) this.#addTab("Try a point", this.trial = new Trial(model, messages));
    if (offered(JUDGING).length) this.#addTab("Evaluation", this.evaluation = new Evaluation(buttons(JUDGING)));
    if (Object.keys(declared.attributes).length) {
      const setter = Object.keys(messages).length ? (...words) => this.#send(...words) : null;
      this.#addTab("Attributes", this.attributes = new Attributes(declared.attributes, setter));
    }
    this.parts.push(make("div.row.tabs", { role: "tablist" }, ...this.#tabs.values()), this.#drawer);
    this.#open(this.#tabs.keys().next().value);
  }

  #lossParts() {
    this.plot = new LossPlot();
    this.figures = Object.fromEntries(["epoch", "loss", "validation"].map((name) => [name, make(`dd.${name}`)]));
    const range = make("button.push", { title: "How much of the curve is shown" }, "All");
    range.onclick = () => {
      write(range, (this.plot.recentOnly = !this.plot.recentOnly) ? "Recent" : "All");
      this.plot.repaint();
    };
    const figures = Object.entries(this.figures).map(([name, figure]) => make("div", make("dt", capital(name)), figure));
    return [make("div.row", make("dl.figures", ...figures), range), this.plot.element];
  }

  #button(name, text) {
    const { doc, sets } = this.declared.messages[name];
    const onclick = () => this.#send(name, ...this.menus.slice(0, sets.length).map(({ menu }) => menu.value));
    this.#buttons.set(name, make(name === "fit" || name === "resume" ? "button.main" : "button", { title: doc, onclick }, text));
    return this.#buttons.get(name);
  }

  #addTab(text, content) {
    const onclick = () => { this.#open(content); this.update(); };
    this.#tabs.set(content, make("button", { role: "tab", onclick }, text));
  }

  #open(content) {
    if (!content || content === this.#tab) return;
    this.#tab = content;
    for (const [each, tab] of this.#tabs) tab.ariaSelected = String(each === content);
    this.#drawer.replaceChildren(content.element);
  }

  async #send(...words) {
    write(this.#problem, "");
    try {
      return await send(this.model.name, ...words);
    } catch (error) {
      write(this.#problem, error.message);
    }
  }

  update() {
    const { model } = this, { state, curve } = model;
    showState(this.#state, model, this.declared);
    write(this.#summary, [model.summary, state === "idle" && REASONS[model.reason]].filter(Boolean).join(". "));
    if (this.plot) {
      this.plot.show(curve);
      write(this.figures.epoch, whole(curve.at(-3) ?? 0));
      write(this.figures.loss, number(model.epoch ? model.loss : curve.at(-2)));
      write(this.figures.validation, number(curve.at(-1)));
      this.figures.validation.parentElement.hidden = curve.at(-1) == null;
    }
    this.#chooseSets();
    for (const [name, button] of this.#buttons) button.disabled = !this.#makesSense(name);
    if (model.evaluation && model.evaluated !== this.#evaluated && this.#tab !== this.attributes) this.#open(this.evaluation);
    this.#evaluated = model.evaluated;
    if (this.#tab === this.trial) this.trial?.update(this.objects.get(this.menus[0].menu.value));
    this.evaluation?.update(model);
    this.attributes?.update(model.attributes);
  }

  /** Those of the latest run, or else ones whose sizes suit. */
  #chooseSets() {
    const { model } = this, all = [...this.objects.values()];
    this.menus.forEach(({ types, menu }, position) => {
      const sets = all.filter(({ type }) => types.includes(type)), inputs = this.objects.get(this.menus[0].menu.value);
      const suits = (set) => position ? set !== inputs && set.size === inputs?.size : set.size && set.cols === model.cols;
      menu.follow(sets.map(({ name }) => [name, name]), [model.sets[position], ...sets.filter(suits).map(({ name }) => name)]);
    });
  }

  #makesSense(name) {
    const { state, filled } = this.model;
    if (name === "pause") return state !== "paused";
    if (name === "resume") return state === "paused";
    if (name === "stop") return state !== "idle";
    if (name === "evaluate" && !filled) return false;
    return this.menus.slice(0, this.declared.messages[name].sets.length).every(({ menu }) => menu.value);
  }
}
