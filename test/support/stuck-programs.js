// node stuck-programs.js NAME: a program that waits for something that can never happen.
import { A2C, DummyVecEnv, IMPALA, VecEnvWrapper } from "steady-rl";
import { checkEnv, evaluatePolicy, makeVecEnv, recordExpert } from "steady-rl";
import Site from "./site.js";

const never = () => new Promise(() => {});
const options = { hangsIn: "step", after: 3 };
const source = { module: new URL("site.js", import.meta.url), options };
const model = (env = new Site()) => new A2C("MlpPolicy", env);

/** Players of one game, each of whose steps waits for the other's. */
function players() {
  let waiting;
  const how = (result) =>
    new Promise((resolve) => {
      if (!waiting) return void (waiting = () => resolve(result));
      waiting();
      waiting = void resolve(result);
    });
  return [0, 1].map(() => new Site({ hangsIn: "step", how }));
}

class Stuck extends VecEnvWrapper {
  step = never;
}

const PROGRAMS = {
  checkEnv: () => checkEnv(players()[0]),
  evaluatePolicy: () => evaluatePolicy(model(), players()[0]),
  recordExpert: () => recordExpert(never, new Site()),
  makeVecEnv: () => makeVecEnv(never),
  learn: () => model(new Site(options)).learn(100),
  wrapper: () => model(new Stuck(new DummyVecEnv(["CartPole-v1"]))).learn(100),
  hook: () => model().learn(100, { callback: never }),
  thread: async () => model(await makeVecEnv(source, { vecEnv: "thread" })).learn(100),
  subproc: async () => model(await makeVecEnv(source, { vecEnv: "subproc" })).learn(100),
  actor: () => new IMPALA("MlpPolicy", source, { nWorkers: 1 }).learn(100),
};

await PROGRAMS[process.argv[2]]().catch((error) => console.log(`${error.name}: ${error.message}`));
