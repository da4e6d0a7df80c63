import { existsSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadModel, loadStudy } from "steady-rl";
import { describe, expect, test, vi } from "vitest";
import * as files from "../../host/files/atomic-write.js";
import { runCommand } from "../support/run-command.js";
import { temporaryFolder } from "../support/temporary-folder.js";

const TINY = "--algo a2c --env CartPole-v1 --no-preset --timesteps 5 --net-arch 4 --seed 0";
const fixture = (name: string) =>
  new URL(`../fixtures/run-folders/${name}`, import.meta.url).pathname;

/** The folder that a command leaves if it is killed once it has written `nFiles`. */
async function killedAfter(nFiles: number, command: string): Promise<string> {
  const out = join(temporaryFolder(), "out");
  const write = files.writeAtomically;
  const spy = vi
    .spyOn(files, "writeAtomically")
    .mockImplementation((...args) =>
      nFiles-- > 0 ? write(...args) : Promise.reject(new Error("killed")),
    );
  await expect(runCommand(`${command} --out ${out}`)).rejects.toThrow("killed");
  spy.mockRestore();
  return out;
}

describe("a kill before anything is saved", () => {
  test.each([0, 1, 2])("leaves a run with %i files that resumes, or starts afresh", async (n) => {
    for (const again of [TINY, n === 0 ? `${TINY} --resume` : "--resume"]) {
      const out = await killedAfter(n, `train ${TINY}`);
      await runCommand(`train ${again} --out ${out}`);
      expect((await loadModel(join(out, "model.zip"))).numTimesteps).toBe(5);
    }
  });

  test("leaves seeds that resume as seeds", async () => {
    const out = await killedAfter(1, `train ${TINY} --seeds 2`);
    expect(readdirSync(out)).toEqual(["config.json"]);
    expect((await runCommand(`train --resume --jobs 1 --out ${out}`)).stdout).toMatch(/2 seeds of/);
    expect(readFileSync(join(out, "config.json"), "utf8")).not.toContain("pending");
  });

  test("leaves a study that resumes with its own space", async () => {
    const space = join(temporaryFolder(), "space.yml");
    writeFileSync(space, "gamma: [0.5]");
    const out = await killedAfter(1, `tune ${TINY} --trials 1 --space ${space}`);
    await runCommand(`tune --resume --out ${out}`);
    expect((await loadStudy(out)).trials.map(({ params }) => params)).toEqual([{ gamma: 0.5 }]);
  });

  test.each([
    [1, "train --seeds 2"],
    [2, "train --seeds 2"],
    [1, "tune"],
    [3, "tune"],
  ])("leaves %i files of %s, which a new run sets aside", async (n, command) => {
    const out = await killedAfter(n, `${command} ${TINY}`);
    await runCommand(`train ${TINY} --out ${out}`);
    expect(readdirSync(join(out, "superseded")).join()).toContain("config.json");
    expect((await runCommand(`train --resume --out ${out}`)).stdout).toMatch(/^Nothing to do/);
  });

  test("does not make a user's own config.json fair game", async () => {
    const out = temporaryFolder();
    writeFileSync(join(out, "config.json"), '{ "mine": true }');
    await expect(runCommand(`train ${TINY} --out ${out}`)).rejects.toThrow(/holds config\.json/);
    await expect(runCommand(`train ${TINY} --resume --out ${out}`)).rejects.toThrow(/no run to/);
  });
});

test.each([
  ["watch SEEDS", /a run for each seed .* such as .*seed_0/],
  ["eval SEEDS", /a run for each seed/],
  ["record SEEDS", /a run for each seed/],
  ["export SEEDS --format web", /a run for each seed/],
  ["backtest SEEDS --prices p.csv", /a run for each seed/],
  ["train --from SEEDS", /a run for each seed/],
  ["eval STUDY", /trials save no models.* --config .*best_config\.json/],
  ["train --from STUDY", /trials save no models/],
  ["train --config STUDY", /it is a folder.* best_config\.json/],
  ["train --resume --out STUDY", /holds a study, not a run.* steady-rl tune --out/],
  [`train ${TINY} --out STUDY`, /already holds a study/],
  [`train ${TINY} --out SEEDS`, /already holds a group of seeds/],
  ["tune --resume --out SEEDS", /holds a group of seeds, not a study.* steady-rl train --out/],
  ["train --resume --seeds 2 --out SINGLE", /holds a run, not a group of seeds/],
])("%s says what the folder is", async (line, message) => {
  const command = line.replace(/SEEDS|STUDY|SINGLE/, (name) => fixture(name.toLowerCase()));
  await expect(runCommand(command)).rejects.toThrow(message);
});

test.each([
  `train ${TINY} --out`,
  `train ${TINY} --log-dir`,
  `train ${TINY} --tensorboard-log`,
  `tune ${TINY} --out`,
  "record model.zip --out",
  "export model.zip --format web --out",
  "import sb3.zip --out",
  "plot runs --out",
  "backtest model.zip --prices p.csv --csv",
  "backtest model.zip --prices p.csv --chart",
])("%s is checked before any work", async (command) => {
  const file = join(temporaryFolder(), "file");
  writeFileSync(file, "");
  const flag = command.split(" ").at(-1);
  await expect(runCommand(`${command} ${file}/a/b.html`)).rejects.toThrow(
    `${file} is a file, so it can hold no other. Choose another ${flag}.`,
  );
});

// Even root cannot write there.
test.runIf(existsSync("/sys/kernel"))("a read-only --out is called that", async () => {
  await expect(runCommand(`train ${TINY} --out /sys/kernel/runs/a`)).rejects.toThrow(
    /the folder \/sys\/kernel is read-only.* Choose another --out/,
  );
});

test("a folder in a file's place is refused", async () => {
  const out = join(temporaryFolder(), "agent.gif");
  mkdirSync(out);
  await expect(runCommand(`record model.zip --out ${out}`)).rejects.toThrow(/it is a folder/);
});
