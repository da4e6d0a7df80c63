// Tasks of the suite, in natural units, each with a controller that works but leaves much to gain.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Box, ExpertDataset, Random, recordExpert } from "steady-rl";
import Autoscaler from "../suite/envs/autoscaler.js";
import Battery from "../suite/envs/battery.js";
import Drone from "../suite/envs/drone.js";
import Greenhouse from "../suite/envs/greenhouse.js";
import { clamp } from "../suite/envs/suite-env.js";

/** SAC takes no Dict of actions, so here a thermostat works the vent. */
class HeatedGreenhouse extends Greenhouse {
  actionSpace = new Box({ low: 0, high: 20_000, shape: [1] });

  advance(heater) {
    return super.advance({ heater, vent: this.inside > 296.5 ? 2 : this.inside > 296 ? 1 : 0 });
  }
}

export const TASKS = {
  // A timer: it charges at night and sells in the evening.
  Battery: { Env: Battery, control: ([, , hour]) => [hour < 5 ? 2500 : hour > 16 ? -2000 : 0] },
  // Soft PD loops that take the drone for 10% lighter than it is.
  Drone: {
    Env: Drone,
    control([x, y, vx, vy, tilt, spin]) {
      const wanted = clamp(-0.06 * x - 0.09 * vx, -30, 30);
      const apart = 0.07 * (wanted - tilt) - 0.016 * spin;
      const each = 5.3 - 0.012 * y - 0.012 * vy;
      return [clamp(each + apart, 0, 12), clamp(each - apart, 0, 12)];
    },
  },
  // A proportional thermostat, which droops in the cold and heats on in the sun.
  Greenhouse: {
    Env: HeatedGreenhouse,
    control: ([kelvin]) => [clamp(4000 + 2000 * (295 - kelvin), 0, 20_000)],
  },
  // Follows the load one server at a time, and keeps 40% in reserve.
  Autoscaler: {
    Env: Autoscaler,
    control({ requestsPerSecond: [load], running: [running], booting }) {
      const lacking = (1.4 * load) / 250 - (running + booting[0] + booting[1]);
      return lacking > 1 ? 3 : lacking < -1 ? 1 : 2;
    },
  },
};

const [LOGGED_STEPS, SCORED_STEPS] = [10_000, 5000];

const episodesFor = (steps, env) => Math.ceil(steps / env.maxSteps);

/** The mean reward of the same episodes, whoever plays them. */
export function score({ Env }, act) {
  const env = new Env();
  const episodes = episodesFor(SCORED_STEPS, env);
  let total = 0;
  for (let episode = 0; episode < episodes; episode++) {
    let step = env.reset({ seed: 1_000_000 + episode });
    do total += (step = env.step(act(step.observation, env))).reward;
    while (!step.terminated && !step.truncated);
  }
  return total / episodes;
}

export function scoreOf(task, model) {
  const agent = model.agent({ deterministic: true });
  return score(task, (observation) => agent.act(observation));
}

export function randomPlay({ Env }, seed = 0) {
  const [{ actionSpace }, random] = [new Env(), new Random(seed)];
  return () => actionSpace.sample(random);
}

/** Records a controller, and reads the episodes back from a CSV file. */
export async function csvLog({ Env }, control, seed) {
  const folder = await mkdtemp(join(tmpdir(), "logs-"));
  try {
    const env = new Env();
    const nEpisodes = episodesFor(LOGGED_STEPS, env);
    const recorded = await recordExpert((seen) => control(seen, env), env, { nEpisodes, seed });
    const path = await recorded.saveCsv(join(folder, "log.csv"));
    return await ExpertDataset.fromCsv(path, { env });
  } finally {
    await rm(folder, { recursive: true });
  }
}
