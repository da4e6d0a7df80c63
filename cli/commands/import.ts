import { existsSync, statSync } from "node:fs";
import { Command, Option } from "commander";
import { OptionError } from "../../core/errors.js";
import { checkpointPath } from "../../host/files/file-path.js";
import { wholeNumber } from "../arguments.js";
import { warn } from "../output.js";

interface ImportFlags {
  out: string;
  vecNormalize?: string | false;
  frameStack?: number;
  channelsOrder?: "first" | "last";
  env?: string;
  force?: boolean;
}

export function importCommand(): Command {
  return new Command("import")
    .description("turn a Stable-Baselines3 model into one of ours, without Python")
    .argument("<sb3-zip>", "What SB3's model.save() wrote: PPO, A2C, DQN, SAC, TD3 or DDPG.")
    .requiredOption("--out <model>", "The model to write.")
    .option(
      "--vec-normalize <file>",
      "What VecNormalize.save() wrote. By default, the zoo's place.",
    )
    .option("--no-vec-normalize", "Says that the model's observations were not normalised.")
    .option("--frame-stack <n>", "The depth of the model's VecFrameStack.", wholeNumber(1))
    .addOption(
      new Option(
        "--channels-order <where>",
        "Where the env's images have their channels, if the file does not show it.",
      ).choices(["first", "last"]),
    )
    .option("--env <id>", "A built-in id or gym:ID, for eval, record and watch to play.")
    .option("--force", "Replaces a model that is already at --out.")
    .action(run);
}

async function run(path: string, flags: ImportFlags): Promise<void> {
  const { importSb3 } = await import("../../interop/import/import-sb3.js");
  const { vecNormalize, frameStack, channelsOrder, env } = flags;
  const [source, out] = [path, flags.out].map(checkpointPath);
  if (existsSync(source) && existsSync(out)) {
    const [a, b] = [source, out].map((file) => statSync(file, { bigint: true }));
    if (a.ino === b.ino && a.dev === b.dev) {
      throw new OptionError(`${out} is the file to import. Choose another --out.`);
    }
    if (!flags.force) throw new OptionError(`${out} exists. Choose another --out, or add --force.`);
  }
  const model = await importSb3(source, {
    vecNormalize,
    frameStack,
    channelsOrder,
    // A built-in env is checked against the model. Gymnasium's would need Python.
    ...(env?.startsWith("gym:") ? { envId: env } : { env }),
    onWarning: warn,
  });
  const what = `${model.algorithm} with ${model.policyName}, at step ${model.numTimesteps}`;
  process.stdout.write(`Saved ${await model.save(out)}: ${what}\n`);
}
