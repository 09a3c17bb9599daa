// The latest evaluation: a confusion matrix, or the error of each output.

import { byName, counted, make, number, percent, whole, write } from "./dom.js";
import { theme } from "./canvas.js";

const MOST_CLASSES = 32, MOST_ROWS = 64, MOST_IDS = 8;

const heading = (text, scope = "col") => make("th.clip", { scope, title: text }, String(text));
const row = (...cells) => make("tr", ...cells);
const table = (names, rows) => make(
  "table", row(...names.map((name) => heading(name))), ...rows.map((cells) => row(...cells.map((cell) => make("td", cell)))),
);

function confusion({ classes, confusion: cells }) {
  const found = [...classes.rows.map(([label]) => label), ...cells.rows.flatMap((cell) => cell.slice(0, 2))];
  const labels = [...new Set(found.map(String))].sort(byName);
  if (labels.length > MOST_CLASSES || cells.rows.length < cells.total) {
    const commonest = cells.rows.filter(([label, given]) => label !== given).slice(0, MOST_ROWS);
    return table(["label", "taken for", "rows"], commonest.map((cell) => cell.map(String)));
  }
  const counts = new Map(cells.rows.map(([label, given, rows]) => [`${label}\0${given}`, rows]));
  const tints = [theme("bad"), theme("train")];
  const lines = labels.map((label) => {
    const line = labels.map((given) => counts.get(`${label}\0${given}`) ?? 0), total = line.reduce((a, b) => a + b);
    return row(heading(label, "row"), ...line.map((count, column) => {
      const cell = make("td", { title: `${label}, taken for ${labels[column]}` }, count ? whole(count) : "");
      const strength = 0.12 + 0.88 * Math.sqrt(count / total);
      if (count) cell.style.background = tints[+(labels[column] === label)] + Math.round(255 * strength).toString(16);
      cell.classList.toggle("strong", strength > 0.6);
      return cell;
    }));
  });
  const matrix = make("table.confusion", row(heading("taken for →"), ...labels.map((label) => heading(label))), ...lines);
  const longest = whole(Math.max(0, ...counts.values())).length;
  matrix.style.minWidth = `${80 + Math.max(40, 9 * longest) * labels.length}px`;
  return matrix;
}

function outputs({ outputs: { rows } }) {
  const lines = rows.slice(0, MOST_ROWS).map(([column, ...errors]) => [String(column), ...errors.map((each) => number(each))]);
  return table(["output", "rmse", "mean error", "largest error", "r²"], lines);
}

function culprits({ misjudged, worst }) {
  const { total, rows } = misjudged ?? worst, ids = rows.slice(0, MOST_IDS).map(([id]) => id).join(", ");
  if (!total) return null;
  return make("p.dim", misjudged ? `Misjudged: ${ids}${total > MOST_IDS ? ` and ${whole(total - MOST_IDS)} more` : ""}` : `Worst ids: ${ids}`);
}

export class Evaluation {
  element = make("div.stack");
  #age = make("p.dim");
  #shown;

  constructor(buttons) {
    this.buttons = buttons;
  }

  update({ evaluation, evaluated, version }) {
    const isStale = Boolean(evaluation) && version > evaluated;
    this.element.classList.toggle("stale", isStale);
    write(this.#age, isStale ? "The model has changed since." : "");
    if (evaluation === this.#shown && this.element.firstChild) return;
    this.#shown = evaluation;
    if (!evaluation) {
      return this.element.replaceChildren(make("p.dim", "Judge the model on the sets chosen above."), make("div.row", ...this.buttons));
    }
    const { measure, score, rows, sections } = evaluation, isLabels = measure === "accuracy";
    const headline = make(
      "div.stack", make("p.answer", isLabels ? percent(score) : number(score)),
      make("p.dim", `${measure}, ${counted(rows, "row")}`), ...this.buttons, this.#age,
    );
    const details = make("div.scroll", (isLabels ? confusion : outputs)(sections));
    // A matrix that does not fit beside the headline goes below it.
    details.style.flexBasis = details.firstChild.style.minWidth;
    const verdict = make("div.verdict", headline, details);
    this.element.replaceChildren(verdict, culprits(sections) ?? "");
  }
}
