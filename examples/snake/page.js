/* global document, requestAnimationFrame */
import { loadModel } from "steady-rl/runtime";
import { draw } from "./draw.js";
import Snake, { SIDE } from "./snake.js";

const element = (id) => document.getElementById(id);
const show = (id, value) => (element(id).textContent = value);

const model = await loadModel(new URL("agent.wasm", import.meta.url)).catch((error) => {
  show("status", error.message);
  throw error;
});
const agents = { best: model.agent({ deterministic: true }), sampling: model.agent() };

const game = new Snake();
let { observation } = game.reset();
let isPaused = false;
let ending = "";
const lengths = [];

function move() {
  const agent = element("samples").checked ? agents.sampling : agents.best;
  const result = game.step(agent.act(observation, game.actionMask()));
  observation = result.observation;
  if (!result.terminated && !result.truncated) return;
  ending = result.reward > 0 ? "Board filled" : result.terminated ? "Trapped" : "Starved";
  lengths.push(game.body.length);
}

function restart() {
  ({ observation } = game.reset());
  for (const agent of Object.values(agents)) agent.reset();
  ending = "";
}

/** The time up to which the game has been played. */
let clock = performance.now();

function frame(now) {
  const speed = Math.round(10 ** element("speed").valueAsNumber);
  // A tab that was hidden does not catch up.
  clock = isPaused ? now : Math.max(clock, now - 500);
  while (clock < now) {
    if (ending) restart();
    else move();
    clock += (ending ? 12_000 : 1000) / speed;
  }

  draw(element("board"), game, ending);
  show("length", game.body.length);
  show("games", lengths.length);
  show("mean", lengths.length ? Math.round(lengths.reduce((a, b) => a + b) / lengths.length) : "–");
  show("best", lengths.length ? lengths.reduce((a, b) => Math.max(a, b)) : "–");
  show("rate", `${speed} moves a second`);
  show("status", isPaused ? "Paused" : ending || "Playing");
  requestAnimationFrame(frame);
}

element("pause").onclick = () => {
  isPaused = !isPaused;
  show("pause", isPaused ? "Play" : "Pause");
};
element("restart").onclick = restart;
element("board").onclick = ({ offsetX, offsetY, target }) => {
  const cellAt = (offset) => Math.min(SIDE - 1, Math.floor((offset / target.clientWidth) * SIDE));
  game.moveApple(cellAt(offsetY) * SIDE + cellAt(offsetX));
  observation = game.observe();
};
requestAnimationFrame(frame);
