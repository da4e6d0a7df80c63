// Serves copies of a task's env to sb3_defaults.py, in lines of JSON: node serve-env.js TASK COPIES
import { createInterface } from "node:readline";
import { makeVecEnv } from "steady-rl/vec-env";
import { TASKS } from "./tasks.js";

const [name, copies] = process.argv.slice(2);
const env = await makeVecEnv(TASKS.find((task) => task.name === name).env, {
  nEnvs: Number(copies),
});

const plain = (_, value) => (ArrayBuffer.isView(value) ? Array.from(value) : value);
/** As text, since JSON has no infinity. */
const bound = (values) => Array.from(values, String);
const send = (message) => console.log(JSON.stringify(message, plain));
const rows = (batch) => Array.from({ length: env.numEnvs }, (_, index) => batch.at(index));

function describe(space) {
  const { type, n, size } = space;
  if (type === "Box") return { type, low: bound(space.low), high: bound(space.high) };
  if (type !== "Dict") return { type, n: n ?? size };
  return { type, parts: Object.entries(space.spaces).map(([key, part]) => [key, describe(part)]) };
}

send([describe(env.observationSpace), describe(env.actionSpace)]);
for await (const line of createInterface({ input: process.stdin })) {
  const { seed, actions } = JSON.parse(line);
  if (!actions) {
    send(rows(await env.reset({ seed })));
    continue;
  }
  const { observations, rewards, terminated, dones, infos } = await env.step(actions);
  send([
    rows(observations),
    rewards,
    terminated,
    dones,
    infos.map((info) => info.terminalObservation),
  ]);
}
