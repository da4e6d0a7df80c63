// Times steady-rl and its peers on the same work, in turns: npm run bench -- --help
import { availableParallelism, cpus } from "node:os";
import { Argument, InvalidArgumentError, Option, program } from "commander";
import { findNative } from "#build/compiler/engines/native/find-native.js";
import { Peer } from "./contestants.js";
import { measurePeak } from "./peak.js";
import { RELEASED, buildReleased } from "./released.js";
import { ROWS } from "./rows.js";
import { MODES } from "./workloads.js";

const positive = (check) => (text) => {
  if (check(Number(text)) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("It must be above 0, and whole for a count.");
};

program
  .name("npm run bench --")
  .addArgument(
    new Argument("[rows...]", "the rows to run; all by default").choices(Object.keys(ROWS)),
  )
  .option(
    "--repeats <n>",
    "runs of each row, of which the median counts",
    positive(Number.isInteger),
    3,
  )
  .option(
    "--scale <x>",
    "multiplies the timesteps, for a quick check",
    positive(Number.isFinite),
    1,
  )
  .addOption(
    new Option("--modes <modes...>", "how we run the training rows")
      .choices(Object.keys(MODES))
      .default(Object.keys(MODES)),
  )
  .option("--ours-only", "leave SB3 out")
  .option("--no-released", `leave out the release, ${RELEASED}, which is built from git's history`)
  .option("--rltools-ppo <path>", "the binary of RLtools' PPO for Pendulum, built for benchmarks")
  .option("--rltools-sac <path>", "the same for SAC")
  .option("--reuse-peer", "take SB3's figures from earlier runs where there are any")
  .parse();

const { repeats, scale, modes, oursOnly, reusePeer, rltoolsPpo, rltoolsSac } = program.opts();
const released = program.opts().released ? buildReleased() : undefined;
const rltools = { ppo: rltoolsPpo, sac: rltoolsSac };
// The figures are those of a plain install.
process.env.STEADY_RL_BLAS = "none";
const peer = oursOnly ? undefined : new Peer({ reuse: reusePeer });

const figure = (value, unit) =>
  value === undefined
    ? ""
    : `${value.toLocaleString("en", { maximumSignificantDigits: 3 })}${unit}`;

function printCells(name, ours, theirs, ratio, target, verdict, note) {
  const figures = [ours.padStart(17), theirs.padStart(17), ratio.padStart(7), target.padStart(6)];
  console.log([name.padEnd(24), ...figures, verdict.padEnd(6), note].join("  ").trimEnd());
}

function printLine({ name, unit, ours, peer, target, lowerIsBetter, note }, reused) {
  const ratio = peer && (lowerIsBetter ? peer / ours : ours / peer);
  printCells(
    name,
    figure(ours, ` ${unit}`),
    figure(peer, ` ${unit}${reused ? "*" : ""}`),
    figure(ratio, "×"),
    figure(target, "×"),
    ratio && target ? (ratio >= target ? "met" : "MISSED") : "",
    note ?? "",
  );
}

const versions = peer?.run({ task: "version" });
const against = versions ? `, SB3 ${versions.sb3} on PyTorch ${versions.torch}` : "";
console.log(
  `${cpus()[0].model}, ${availableParallelism()} cores, Node ${process.version}${against}`,
);
const { target, problem } = findNative();
console.log(
  target ? `The native engine has ${target.lanes} lanes.` : `No native engine: ${problem}`,
);
const peaks = {};
for (const mode of modes) {
  const { engine = "auto", threads = availableParallelism() } = MODES[mode];
  peaks[mode] = await measurePeak(engine, threads);
  console.log(`Peak of ${mode}: ${peaks[mode].toFixed(0)} GFLOPS.`);
}
console.log(`Median of ${repeats}. Ratios above 1 are in our favour.`);
if (scale !== 1) console.log(`Timesteps are scaled by ${scale}: the targets are for a scale of 1.`);
if (reusePeer) console.log("* From an earlier run: good for tuning, not for publishing.");
console.log();
printCells("", "steady-rl", "peer", "ratio", "target", "", "");

for (const name of program.args.length > 0 ? program.args : Object.keys(ROWS)) {
  const reusedBefore = peer?.reused;
  for (const line of await ROWS[name]({ peer, released, rltools, modes, repeats, scale, peaks })) {
    printLine(line, peer?.reused !== reusedBefore);
    if (line.failed) process.exitCode = 1;
  }
}
