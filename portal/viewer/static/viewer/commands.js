// One table gives each action its keys, its buttons and its line in the help.
//
// A command is {id, keys, help, run, pressed?, enabled?, text?, repeats?}, and a button names it
// in `data-command`. An entry with no `run` only documents keys or a gesture.

import { html } from "./dom.js";

const SYMBOLS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓", Escape: "Esc" };

const printed = (key) => key.replace(/Arrow\w+|Escape/, (name) => SYMBOLS[name]);

function keyOf(event) {
  // Digits go by position, because Shift and some layouts turn them into punctuation.
  const digit = !"+-?<>".includes(event.key) && event.code.match(/^Digit(\d)$/)?.[1];
  const key = digit || (event.key === " " ? "Space" : event.key);
  const name = key.length === 1 ? key.toUpperCase() : key;
  const shift = event.shiftKey && /^\w/.test(name);
  return `${event.ctrlKey || event.metaKey ? "Ctrl+" : ""}${shift ? "Shift+" : ""}${name}`;
}

export class Commands {
  #root;
  #commands;

  // `groups` maps each heading of the help to its commands.
  constructor(root, groups, keyboard = root) {
    this.#root = root;
    const help = root.querySelector(".viewer-help");
    const toggleHelp = { id: "help", keys: ["?"], run: () => help.showModal() };
    this.#commands = [toggleHelp, ...Object.values(groups).flat()].filter(({ run }) => run);
    help.querySelector(".viewer-help-groups").append(...Object.entries(groups).map(helpSection));
    keyboard.addEventListener("keydown", (event) => this.#onKey(event));
    root.addEventListener("click", (event) => this.#onClick(event));
  }

  refresh() {
    for (const button of this.#root.querySelectorAll("[data-command]")) {
      const { keys, help, pressed, enabled, text } = this.#named(button);
      if (help && keys.length) button.title ||= `${help} (${printed(keys[0])})`;
      if (pressed) button.ariaPressed = pressed();
      if (enabled) button.disabled = !enabled();
      if (text && button.textContent !== text()) button.textContent = text();
    }
  }

  #named(button) {
    return this.#commands.find(({ id }) => id === button.dataset.command);
  }

  #onClick(event) {
    const button = event.target.closest("[data-command]");
    if (!button) return;
    // After a mouse click, Enter belongs to the image again, not to the button.
    if (event.detail) this.#root.querySelector(".viewer-stage").focus({ preventScroll: true });
    this.#named(button).run();
  }

  #onKey(event) {
    if (event.altKey || this.#root.querySelector("dialog[open]")) return;
    const key = keyOf(event);
    const activates = ["Enter", "Space"].includes(key) && event.target.closest("a, button");
    if (activates || event.target.closest("input, select, textarea")) return;
    const matching = this.#commands.filter(({ keys }) => keys.includes(key));
    const command = matching.find(({ enabled }) => enabled?.() ?? true);
    if (matching.length) event.preventDefault();
    if (command && (command.repeats || !event.repeat)) command.run(key);
  }
}

function helpSection([heading, commands]) {
  const lines = commands
    .filter(({ help }) => help)
    .flatMap(({ keys, shown = keys, help }) => [
      html("dt", {}, ...shown.map((key) => html("kbd", {}, printed(key)))),
      html("dd", {}, help),
    ]);
  return html("section", {}, html("h3", {}, heading), html("dl", {}, ...lines));
}

// Four keys that share a modifier and a line of help. `run` gets the direction as dx and dy.
export function arrows(modifier, help, run, enabled) {
  const steps = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  return {
    keys: Object.keys(steps).map((name) => `${modifier}+${name}`),
    shown: [`${modifier}+arrows`],
    help,
    enabled,
    repeats: true,
    run: (key) => run(...steps[key.split("+").at(-1)]),
  };
}
