import { readFile } from "node:fs/promises";
import { PPO2 } from "steady-rl";

export const model = new PPO2("MlpPolicy", "CartPole-v1");
export const observation = [0, 0.1, 0, -0.1];
export const rows = [observation, observation];
export const justSpawned = [true, false];
export const move = (action: unknown) => console.log(action);

// As in a page that is served from site/.
globalThis.fetch = async (url) => new Response(await readFile(`site/${url}`));
