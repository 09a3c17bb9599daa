// Editors for an object's attributes, made from their declarations.

import { field, make, offer, write } from "./dom.js";

// Values that came over OSC are float32: 0.01 would read 0.009999999776.
const shown = (atoms) => atoms
  .map((atom) => typeof atom === "number" && !Number.isInteger(atom) ? Number(atom.toPrecision(7)) : atom)
  .join(" ");

function atomsIn(text, numeric) {
  // Many tablets' number pads have only a comma.
  const words = (numeric ? text.replace(",", ".") : text).trim().split(/\s+/);
  return words.map((word) => /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(word) && isFinite(word) ? Number(word) : word);
}

export class Attributes {
  #editors = new Map();
  #values = {};

  /** Without `send`, they are only shown. */
  constructor(declarations, send) {
    const help = make("p.dim", send ? "" : "Set these over OSC.");
    const fields = Object.entries(declarations).map(([name, { doc, accepts, choices, numeric, default: usual }]) => {
      const editor = choices ? make("select") : make("input", { type: "text", inputMode: numeric ? "decimal" : "text" });
      if (choices) offer(editor, choices.map((text, index) => [String(index), text]));
      const explanation = `${name}: ${doc} It takes ${accepts}; the default is ${shown(usual) || "none"}.`;
      Object.assign(editor, { name, title: explanation, disabled: !send, spellcheck: false, autocapitalize: "none" });
      editor.onfocus = () => write(help, explanation);
      editor.oninput = () => { editor.typing = true; };
      editor.onblur = () => { editor.typing = false; };
      editor.onchange = async () => {
        const inForce = await send(name, ...atomsIn(editor.value, numeric));
        editor.typing = false;
        this.update({ ...this.#values, ...inForce && { [name]: inForce } });
      };
      this.#editors.set(name, [editor, shown(usual)]);
      return field(name, editor);
    });
    this.element = make("div.stack", make("div.attributes", ...fields), help);
  }

  update(values) {
    this.#values = values;
    for (const [name, [editor, usual]] of this.#editors) {
      const text = shown(values[name]);
      if (!editor.typing && editor.value !== text) editor.value = text;
      editor.parentElement.classList.toggle("changed", text !== usual);
    }
  }
}
