// Shows frames that Python has drawn. Nothing here knows the rules of any environment.
"use strict";

const STEP_MILLISECONDS = 350;
const numbers = (text) => text.split(" ").filter(Boolean).map(Number);

// Scrolls the timeline or the board alone, and leaves the page where it is.
function reveal(entry) {
  const list = entry.closest(".timeline, .scroll") ?? entry.parentElement;
  const least = entry.offsetTop + entry.offsetHeight - list.clientHeight;
  list.scrollTop = Math.min(entry.offsetTop, Math.max(list.scrollTop, least));
}

let active; // the player that the arrow keys move

class Player {
  constructor(root, { branch, other, step }) {
    this.root = root;
    this.slider = root.querySelector("input[type=range]");
    this.frames = [...root.querySelectorAll("template[data-frame]")];
    this.branches = [...root.querySelectorAll("template[data-frames]")].map((template) => ({
      template,
      frames: numbers(template.dataset.frames),
      actions: numbers(template.dataset.actions),
      gaps: template.dataset.gaps.split("|"),
    }));
    this.first = Number(branch ?? 0);
    root.addEventListener("click", (event) => this.press(event.target.closest("button")));
    root.addEventListener("focusin", (event) => (this.focused = event.target));
    this.slider.addEventListener("pointerdown", () => this.pause());
    this.slider.addEventListener("input", () => this.seek(this.slider.valueAsNumber));
    const opens = [this.first, other].map((index) => Number(this.branches[index]?.template.dataset.opens));
    this.showBeside(other ? Number(other) : null, step ? Number(step) : opens.find(Boolean) ?? 0);
    active = this;
  }

  showBeside(other, step = this.step) {
    this.other = other;
    this.panes = (other === null ? [this.first] : [this.first, other]).map((index) => {
      const branch = this.branches[index];
      return { ...branch, element: branch.template.content.firstElementChild.cloneNode(true) };
    });
    this.root.querySelector(".panes").replaceChildren(...this.panes.map((pane) => pane.element));
    this.root.classList.toggle("two", other !== null);
    for (const button of this.root.querySelectorAll("[data-beside]")) {
      button.hidden = Number(button.dataset.beside) === this.first;
      button.setAttribute("aria-pressed", Number(button.dataset.beside) === other);
    }
    this.last = Math.max(...this.panes.map((pane) => pane.actions.length));
    this.slider.max = this.last;
    this.markFork();
    this.showPane(this.panes.length - 1);
    this.go(step);
  }

  // Two branches share their frames until they part.
  markFork() {
    const [one, two] = this.panes;
    const [mark, gap] = [".fork", ".gap"].map((name) => this.root.querySelector(name));
    const parted = two ? one.frames.findIndex((frame, step) => frame !== two.frames[step]) : -1;
    mark.hidden = parted < 1;
    gap.hidden = !two;
    if (!two) return;
    const fork = parted < 1 ? "The branches take the same actions." : `The branches part after step ${parted - 1}.`;
    gap.textContent = `${fork} The second's return minus the first's: ${two.gaps[this.first]}`;
    mark.style.setProperty("--share", (parted - 1) / this.last);
    for (const entry of this.root.querySelectorAll(".panes [data-first]")) {
      if (parted > 0 && entry.dataset.first <= parted && parted <= entry.dataset.last) {
        entry.dataset.fork = `The branches part after step ${parted - 1}`;
      }
    }
  }

  // A narrow screen shows one branch at a time.
  showPane(shown) {
    this.panes.forEach(({ element }, place) => {
      const button = this.root.querySelector(`[data-pane="${place}"]`);
      button.textContent = element.querySelector("h3 span").textContent;
      button.setAttribute("aria-pressed", place === shown);
      element.classList.toggle("behind", place !== shown);
    });
  }

  seek(step) {
    this.pause();
    this.go(step);
  }

  go(step) {
    this.step = this.slider.value = Math.max(0, Math.min(step, this.last));
    this.root.querySelector("output").value = `${this.step} of ${this.last}`;
    for (const { element, frames, actions } of this.panes) {
      const at = Math.min(this.step, actions.length);
      element.querySelector(".frame").replaceChildren(this.frames[frames[at]].content.cloneNode(true));
      const taken = element.querySelector(`[data-action="${actions[at]}"]`);
      taken?.setAttribute("aria-current", "true");
      if (taken) reveal(taken);
      for (const entry of element.querySelectorAll("[data-first]")) {
        const current = Number(entry.dataset.first) <= at && at <= Number(entry.dataset.last);
        entry.setAttribute("aria-current", current ? "step" : "false");
        if (current) reveal(entry);
      }
    }
    // What had the focus may be gone with its frame, and the keyboard must not lose its place.
    const lost = this.focused?.isConnected === false && document.activeElement === document.body;
    if (lost) this.slider.focus({ preventScroll: true });
  }

  press(button) {
    const { move, step, beside, offer, play, close, pane } = button?.dataset ?? {};
    if (play !== undefined) return this.timer ? this.pause() : this.play();
    if (pane) {
      this.showPane(Number(pane));
      return this.go(this.step);
    }
    if (button) this.pause();
    if (move) this.go(this.step + Number(move));
    if (step) this.go(Number(step));
    if (beside) this.showBeside(Number(beside) === this.other ? null : Number(beside));
    if (offer) this.take(Number(offer), button.closest("[aria-current=true]"));
    if (close !== undefined) this.showBeside(null);
  }

  take(offered, alreadyTaken) {
    if (alreadyTaken) return this.go(this.step + 1);
    this.showBeside(offered, this.step + 1);
    const [gap, controls] = [".gap", ".controls"].map((name) => this.root.querySelector(name));
    gap.style.scrollMarginTop = `${controls.offsetHeight + 4}px`; // the controls stay on top
    gap.scrollIntoView({ block: "nearest" });
  }

  play() {
    if (this.step === this.last) this.go(0);
    this.root.querySelector("[data-play]").textContent = "Pause";
    this.timer = setInterval(() => {
      this.go(this.step + 1);
      if (this.step === this.last || !this.root.isConnected) this.pause();
    }, STEP_MILLISECONDS);
  }

  pause() {
    this.timer = clearInterval(this.timer);
    this.root.querySelector("[data-play]").textContent = "Play";
  }
}

async function unpack(key) {
  const packed = atob(document.getElementById(`packed-${key}`).content.textContent);
  const bytes = new Blob([Uint8Array.from(packed, (character) => character.charCodeAt(0))]);
  return new Response(bytes.stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

async function openReplay(settings) {
  const dialog = document.querySelector("dialog");
  const root = document.createElement("div");
  root.innerHTML = await unpack(settings.open); // escaped when its template was rendered
  dialog.querySelector("h2").textContent = settings.title;
  dialog.querySelector("[data-stage]").replaceChildren(root);
  if (!dialog.open) dialog.showModal();
  new Player(root, settings).slider.focus();
}

// An open replay is an entry in the history, so that Back closes it and stays on the report.
// The history outlives a reload, when the file may hold another report, so it names the visit.
function followHistory(dialog) {
  const visit = Math.random();
  const isOpen = () => history.state?.visit === visit;
  const follow = () => (isOpen() ? openReplay(history.state) : dialog.close());
  addEventListener("popstate", follow);
  dialog.addEventListener("close", () => {
    active?.pause();
    active = undefined;
    if (isOpen()) history.back();
  });
  for (const button of document.querySelectorAll("[data-open]")) {
    button.addEventListener("click", () => {
      history[history.state ? "replaceState" : "pushState"]({ ...button.dataset, visit }, "");
      follow();
    });
  }
}

function stepByArrows(event) {
  const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!move || !active || event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  active.seek(active.step + move);
}

// A grid is one stop for Tab, and the arrow keys move within it.
function steerByArrows(grid) {
  const cells = [...grid.children];
  const makeStop = (stop) => cells.forEach((cell) => (cell.tabIndex = cell === stop ? 0 : -1));
  makeStop(cells.find((cell) => !cell.disabled));
  grid.addEventListener("focusin", (event) => makeStop(event.target));
  grid.addEventListener("keydown", (event) => {
    const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
    const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (!move) return;
    event.preventDefault();
    let place = cells.indexOf(event.target) + move;
    while (cells[place]?.disabled) place += move;
    cells[place]?.focus();
  });
}

for (const root of document.querySelectorAll("[data-player]")) new Player(root, root.dataset);
for (const grid of document.querySelectorAll(".worlds")) steerByArrows(grid);
document.querySelectorAll("dialog").forEach(followHistory);
addEventListener("keydown", stepByArrows);
