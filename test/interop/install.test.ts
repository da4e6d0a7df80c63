import { execFileSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  lstatSync,
  mkdtempSync,
  readFileSync,
  readdirSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { start } from "../support/cli.js";

const ROOT = resolve(import.meta.dirname, "../..");
const TSC = join(ROOT, "node_modules/typescript/bin/tsc");
const scratch = mkdtempSync(join(tmpdir(), "steady-rl-install-"));
const repository = join(scratch, "repository");

const run = (cwd: string, program: string, ...args: string[]) =>
  execFileSync(program, args, { cwd, encoding: "utf8", stdio: "pipe" });

const SOURCES = {
  "npm pack": () => {
    const output = run(
      ROOT,
      "npm",
      "pack",
      "--json",
      "--ignore-scripts",
      "--pack-destination",
      scratch,
    );
    return join(scratch, JSON.parse(output)[0].filename);
  },
  // A repository of the working tree, so that changes which are not yet committed count too.
  "a git URL": () => {
    const files = run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
    for (const file of files.split("\0").filter((name) => name && existsSync(join(ROOT, name)))) {
      cpSync(join(ROOT, file), join(repository, file));
    }
    run(repository, "git", "init");
    run(repository, "git", "add", ".");
    run(
      repository,
      "git",
      "-c",
      "user.name=test",
      "-c",
      "user.email=test@localhost",
      "commit",
      "-m",
      "Test",
    );
    return `git+file://${repository}`;
  },
};

const OWN_ENV = `
import { Box, Discrete } from "steady-rl/vec-env";
export default class Coin {
  observationSpace = new Box({ low: 0, high: 1, shape: [1] });
  actionSpace = new Discrete(2);
  reset() { return { observation: [0] }; }
  step(action) { return { observation: [1], reward: action, terminated: true, truncated: false }; }
}`;

const NEVER_CLOSES = `
import { A2C, makeVecEnv } from "steady-rl";
for (const vecEnv of ["subproc", "thread"]) {
  const env = await makeVecEnv({ module: "./coin.mjs" }, { nEnvs: 2, vecEnv });
  console.log((await new A2C("MlpPolicy", env).learn(100)).numTimesteps);
}`;

const TYPED = `
import "steady-rl/vec-env";
import "steady-rl/runtime";
import { Box, Discrete, EvalCallback, PPO2, linear, makeEnv, tf, type Env, type ObservationTensors } from "steady-rl";
interface Account { cash: number }
class Trader implements Env {
  observationSpace = new Box({ low: 0, high: 9, shape: [1] });
  actionSpace = new Discrete(2);
  account: Account = { cash: 0 };
  reset() { return { observation: [0] }; }
  step(action: number) { return { observation: [1], reward: action, terminated: false, truncated: false, info: this.account }; }
  getState(): Account { return this.account; }
  setState(account: Account) { this.account = account; }
}
const env = new Trader();
const model = new PPO2("MlpPolicy", env, { learningRate: linear(1e-3, 0), policyKwargs: { netArch: [8] } });
const extractor = ({ prices, cash }: ObservationTensors<"prices" | "cash">) => tf.concat([prices, cash.tanh()], 1);
new PPO2("MultiInputPolicy", env, { policyKwargs: { extractor } });
export const nSteps: number = model.options.nSteps;
env.step(model.agent().act([0]));
env.step(model.predict<number>([0]).action);
makeEnv("CartPole-v1").step(model.predict([0]).action);
new EvalCallback(env, { callbackAfterEval: ({ evaluation }) => evaluation.meanReward < 1 });
await model.learn(1, { callback: async ({ model, env, logger, observations }) => {
  model.setOptions({ learningRate: observations.at<Float32Array>(0)[0]! });
  logger.record("cash", (await env.getAttr<Account>("account"))[0]!.cash);
} });
// @ts-expect-error An unknown option.
new PPO2("MlpPolicy", env, { n_steps: 8 });
// @ts-expect-error A wrong type.
new PPO2("MlpPolicy", env, { gamma: "0.9" });`;

/** Trains the example's class, also with a stop in the middle of a rollout, and plays its export. */
const ownAlgorithm = (name: string, nEnvs: number) => `
import { evaluatePolicy, exportBytes, loadModel, makeVecEnv } from "steady-rl";
import { loadAgent } from "steady-rl/runtime";
import Own from "./${name}.mjs";
const makeEnvs = () => makeVecEnv("CartPole-v1", { nEnvs: ${nEnvs} });
const whole = await new Own("MlpPolicy", await makeEnvs(), { seed: 0 }).learn(500_000);
const first = new Own("MlpPolicy", await makeEnvs(), { seed: 0 });
await first.learn(500_000, { callback: ({ numTimesteps }) => numTimesteps < 123_456 });
const resumed = await loadModel(await first.save("${name}"), { algorithms: [Own], env: await makeEnvs() });
await resumed.learn();
const agent = await loadAgent(await exportBytes(resumed, { format: "web" }), { deterministic: true });
const observations = Array.from({ length: 50 }, (_, i) => [0, 0, (i - 25) / 200, 0]);
console.log(JSON.stringify({
  score: (await evaluatePolicy(whole, await makeEnvs(), { nEvalEpisodes: 32, seed: 1 })).meanReward,
  weights: [whole, resumed].map((model) => Object.values(model.getParameters()).flatMap(({ data }) => [...data])),
  actions: [agent, whole.agent({ deterministic: true })].map((player) => observations.map((x) => player.act(x))),
  onnxBytes: (await exportBytes(resumed, { format: "onnx" })).length,
}));`;

/** Each built-in algorithm, copied out of the package, beside the original. */
const COPIES = `
import * as library from "steady-rl";
import { readdirSync } from "node:fs";
const same = {};
const expertDataset = await library.recordExpert(() => [0], "Pendulum-v1", { nEpisodes: 1 });
const OWN = { GAIL: { expertDataset } };
for (const file of readdirSync("copied").filter((name) => name.endsWith(".js"))) {
  for (const [name, Copy] of Object.entries(await import("./copied/" + file))) {
    if (!Copy.optionSchema) continue;
    const id = ["DQN", "QRDQN", "ACER"].includes(name) ? "CartPole-v1" : "Pendulum-v1";
    const env = () => (name === "AlphaZero" ? library.makeMultiAgentVecEnv("TicTacToe-v0", { nEnvs: 4 }) : id);
    const small = { seed: 0, policyKwargs: { netArch: [8] }, ...(Copy.takesEnvSource && { nWorkers: 1 }) };
    const models = [];
    for (const Class of [Copy, library[name]]) models.push(new Class("MlpPolicy", await env(), { ...small, ...OWN[name] }));
    const before = JSON.stringify(models[0].getParameters());
    const results = [];
    for (const model of models) {
      results.push(JSON.stringify((await model.learn(["ARS", "AlphaZero"].includes(name) ? 4000 : 300)).getParameters()));
      model.dispose();
    }
    same[name] = results[0] !== before && (Copy.takesEnvSource || results[0] === results[1]);
  }
}
console.log(JSON.stringify({ same, all: [...new Set(Object.values(library.ALGORITHMS))].map(({ name }) => name) }));`;

afterAll(() => rmSync(scratch, { recursive: true, force: true }));

function install(source: () => string) {
  const app = mkdtempSync(join(scratch, "app-"));
  writeFileSync(join(app, "package.json"), "{}");
  run(app, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", source());
  return app;
}

describe("installed from npm pack", () => {
  let app;
  const node = (script: string) => {
    writeFileSync(join(app, "script.mjs"), script);
    return start(app, process.execPath, ["script.mjs"]).ended;
  };
  const steadyRl = (args: string) =>
    start(app, join(app, "node_modules/.bin/steady-rl"), args.split(" ")).ended;

  beforeAll(() => {
    app = install(SOURCES["npm pack"]);
    writeFileSync(join(app, "coin.mjs"), OWN_ENV);
  }, 600_000);

  test("an install from a git URL has the same files, and runs", async () => {
    const other = install(SOURCES["a git URL"]);
    const filesOf = (folder) =>
      readdirSync(join(folder, "node_modules/steady-rl"), { recursive: true }).sort();
    expect(filesOf(other)).toEqual(filesOf(app));
    const args = "train --algo a2c --env CartPole-v1 --timesteps 2000 --out run".split(" ");
    expect(
      await start(other, join(other, "node_modules/.bin/steady-rl"), args).ended,
    ).toMatchObject({ status: 0 });
  });

  test("importing prints nothing", async () => {
    const imports = `import "steady-rl"; import "steady-rl/vec-env";`;
    expect(await node(imports)).toEqual({ status: 0, stdout: "", stderr: "" });
  });

  test("the README's first example runs", async () => {
    const [, example] = /```[jt]s\n(.*?)```/s.exec(readFileSync(join(ROOT, "README.md"), "utf8"))!;
    expect(await node(example)).toMatchObject({ status: 0, stderr: "" });
    expect(readdirSync(app)).toContain("cartpole.zip");
  });

  test("a script that never closes its workers exits", async () => {
    expect(await node(NEVER_CLOSES)).toEqual({ status: 0, stdout: "100\n100\n", stderr: "" });
  });

  test("the command trains a user's env in child processes, and evaluates and exports it", async () => {
    const args =
      "train --algo a2c --env coin.mjs --n-envs 2 --vec-env subproc --timesteps 2000 --out run";
    expect(await steadyRl(args)).toMatchObject({ status: 0 });
    const { stdout } = await steadyRl("eval run/model.zip --env coin.mjs --json");
    expect(JSON.parse(stdout).meanReward).toBe(1);

    expect(await steadyRl("export run --format web --runtime")).toMatchObject({ status: 0 });
    const play = `
      import { lstatSync, readFileSync, readdirSync } from "node:fs";
      import { loadAgent } from "steady-rl/runtime";
      console.log((await loadAgent(readFileSync("agent.wasm"), { deterministic: true })).act([0]));`;
    expect(await node(play)).toMatchObject({ status: 0, stdout: "1\n" });
  });

  const compile = async (...args: string[]) => {
    const strict = "--strict --module nodenext --target es2022 --types node".split(" ");
    strict.push("--typeRoots", join(ROOT, "node_modules/@types"));
    expect(await start(app, process.execPath, [TSC, ...strict, ...args]).ended).toMatchObject({
      status: 0,
      stdout: "",
    });
  };

  test.each([
    ["reinforce", 8],
    ["pqn", 32],
  ])("the example %s solves CartPole, resumes exactly and exports", async (name, nEnvs) => {
    cpSync(join(app, `node_modules/steady-rl/examples/${name}.ts`), join(app, `${name}.mts`));
    await compile(`${name}.mts`);
    const { stdout, stderr } = await node(ownAlgorithm(name, nEnvs));
    expect(stderr).toBe("");
    const { score, weights, actions, onnxBytes } = JSON.parse(stdout);
    expect(score).toBeGreaterThanOrEqual(475);
    expect(weights[1]).toEqual(weights[0]);
    expect(actions[0]).toEqual(actions[1]);
    expect(new Set(actions[0])).toEqual(new Set([0, 1]));
    expect(onnxBytes).toBeGreaterThan(weights[0].length);
  });

  test("every built-in algorithm can be copied out of the package, and trains as it did there", async () => {
    const folder = join(app, "copied");
    cpSync(join(ROOT, "lib/algorithms"), folder, {
      recursive: true,
      filter: (path) => !path.endsWith("index.ts"),
    });
    const files = readdirSync(folder).map((name) => join(folder, name));
    for (const file of files) {
      const source = readFileSync(file, "utf8").replaceAll('"../toolkit.js"', '"steady-rl"');
      writeFileSync(file, source.replace(/"#dist\/.*?"/, "import.meta.url"));
    }
    writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
    await compile(...files);
    const { stdout, stderr } = await node(COPIES);
    expect(stderr).toBe("");
    const { same, all } = JSON.parse(stdout);
    expect(same).toEqual(Object.fromEntries(all.map((name) => [name, true])));
  });

  test("the GPU packages stay out, and asking for one says what to install", async () => {
    const { stdout } = await steadyRl("doctor");
    expect(stdout).toMatch(/webgpu +not installed\ntfjs-node-gpu +not installed/);
    const { stderr } = await steadyRl("train --algo a2c --env coin.mjs --engine webgpu --out gpu");
    expect(stderr).toContain('Run "npm install webgpu"');
  });

  test("the types check a user's options, and pass without skipLibCheck", async () => {
    writeFileSync(join(app, "typed.mts"), TYPED);
    const args = [
      TSC,
      "--noEmit",
      "--strict",
      "--noUncheckedIndexedAccess",
      "--module",
      "nodenext",
      "typed.mts",
    ];
    expect(await start(app, process.execPath, args).ended).toMatchObject({ status: 0, stdout: "" });
  });

  test("the install is at most 160 MB", () => {
    const files = readdirSync(join(app, "node_modules"), { recursive: true, encoding: "utf8" });
    const sizes = files.map((file) => lstatSync(join(app, "node_modules", file)).size);
    expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(160e6);
  });

  // It comes last, since it takes the package away.
  test("it trains on machine code, and without koffi on wasm", async () => {
    expect((await steadyRl("doctor")).stdout).toMatch(/native +AVX/);
    rmSync(join(app, "node_modules/koffi"), { recursive: true });
    expect((await steadyRl("doctor")).stdout).toMatch(/native +not usable.*npm install koffi/);
    const args = "train --algo a2c --env coin.mjs --timesteps 2000 --out plain";
    expect(await steadyRl(args)).toMatchObject({ status: 0 });
    expect(JSON.parse((await steadyRl("eval plain --env coin.mjs --json")).stdout).meanReward).toBe(
      1,
    );
  });
});
