/* global document */
import { loadModel } from "steady-rl/runtime";
import Game, { COLUMNS, ROWS } from "./game.js";

/** One network plays at every level. A temperature makes it careless, and simulations make it look ahead. */
const LEVELS = [
  ["Beginner", "plays on a whim", { temperature: 3 }],
  ["Casual", "does not look ahead", { temperature: 1 }],
  ["Keen", "8 simulations a move", { simulations: 8, temperature: 1 }],
  ["Strong", "64 simulations a move", { simulations: 64, temperature: 0.5 }],
  ["Expert", "1,000 simulations a move", { simulations: 1000, temperature: 0.1 }],
];

const element = (id) => document.getElementById(id);
const add = (parent, tag, className) =>
  parent.appendChild(Object.assign(document.createElement(tag), { className }));

const model = await loadModel(new URL("agent.wasm", import.meta.url)).catch((error) => {
  element("status").textContent = error.message;
  throw error;
});
const opponents = LEVELS.map(([, , options]) => model.agent(options));
const adviser = model.agent({ simulations: 400 });

const world = new Game();
const ask = (agent) => agent.decide(world.observe(), world.actionMask(), { world });
/** For each move so far: the state before it, and the cell that it took. */
let moves = [];
let you = "red";
let ending, reply;

const [cells, hints] = [[], []];
const buttons = Array.from({ length: COLUMNS }, (_, column) => {
  const button = add(element("board"), "button", "column");
  button.onclick = () => isOpen(column) && play(column);
  hints.push(add(button, "span", "hint"));
  const shaft = add(button, "span", "shaft");
  for (let row = 0; row < ROWS; row++) {
    cells[row * COLUMNS + column] = add(shaft, "span", "cell");
    cells[row * COLUMNS + column].style.setProperty("--row", row);
  }
  return button;
});

const isOpen = (column) => !ending && world.mover === you && world.actionMask()[column] === 1;

function play(column) {
  moves.push({ state: world.getState(), cell: world.landing(column) });
  const { rewards } = world.step({ [world.mover]: column });
  if (rewards) ending = ["The agent wins", "A draw", "You win"][rewards[you] + 1];
  goOn();
}

function goOn() {
  clearTimeout(reply);
  // After your stone has landed.
  if (!ending && world.mover !== you)
    reply = setTimeout(() => play(ask(opponents[element("level").value]).action), 450);
  draw();
}

function draw() {
  const isYours = !ending && world.mover === you;
  const last = moves.at(-1)?.cell;
  const line = (ending && world.lineThrough(last)) || [];
  cells.forEach((cell, i) => {
    cell.dataset.stone = ["yellow", "", "red"][world.cells[i] + 1];
    cell.classList.toggle("marked", line.includes(i) || i === last);
    cell.classList.toggle("faded", line.length > 0 && !line.includes(i));
  });

  const advice = isYours && element("hints").checked ? ask(adviser) : undefined;
  buttons.forEach((button, column) => {
    // A value runs from −1 for a certain loss to 1 for a certain win.
    const chance = Math.min(Math.max((advice?.actionValues[column] + 1) / 2, 0), 1);
    hints[column].textContent = chance >= 0 ? `${Math.round(100 * chance)}%` : "";
    hints[column].classList.toggle("best", advice?.action === column);
    const stones = cells.filter((_, i) => i % COLUMNS === column).map((cell) => cell.dataset.stone);
    const parts = [`Column ${column + 1}`, ...stones.reverse(), hints[column].textContent];
    button.setAttribute("aria-label", parts.filter(Boolean).join(", "));
    button.setAttribute("aria-disabled", !isOpen(column));
  });

  const [name, habit] = LEVELS[element("level").value];
  element("level-name").textContent = `${name}: ${habit}`;
  element("status").textContent = ending ?? (isYours ? "Your move" : "The agent is thinking…");
  element("status").dataset.stone = ending
    ? line.length
      ? cells[last].dataset.stone
      : ""
    : world.mover;
  element("undo").disabled = !moves.some(({ state }) => state.mover === you);
}

function restart() {
  world.reset();
  [moves, ending] = [[], undefined];
  you = element("second").checked ? "yellow" : "red";
  goOn();
}

element("undo").onclick = () => {
  const yours = moves.findLastIndex(({ state }) => state.mover === you);
  world.setState(moves.splice(yours)[0].state);
  ending = undefined;
  goOn();
};
element("restart").onclick = restart;
element("second").onchange = () => moves.length < 2 && restart();
element("level").oninput = element("hints").onchange = draw;
restart();
