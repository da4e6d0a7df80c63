import { format, resolveConfig } from "prettier";
import { expect, test } from "vitest";
import { flagOf } from "../../cli/option-flags.js";
import { algorithmSchemas, RUN_SETTINGS } from "../../cli/training/settings.js";
import { describeDefault, describeValues } from "../../core/options/describe.js";
import { leavesOf, type OptionSchema } from "../../core/options/index.js";

const INTRO = `# Options

<!-- Made from the option schemas. Update it with: npx vitest run options-page --update -->

An algorithm's options go to its constructor, to \`load\` and \`setOptions\`, into a config file, or to
\`steady-rl train\` as flags. One that is left out or \`undefined\` takes its default. An unknown name,
a Stable-Baselines 2 name or a snake_case one is refused with the name to use. So is an option that
could have no effect, with what it needs. A copy such as \`{ ...model.options, seed: 1 }\` may hold those.

A schedule is a number, \`linear(from, to)\`, or a function of the progress remaining (1 to 0).
Functions are not saved with a model: see [Saving](saving.md).`;

function section(schema: OptionSchema): string {
  const rows = leavesOf(schema).map(({ path, option }) => [
    `\`${path.join(".")}\`<br>\`${flagOf(path)}\``,
    `\`${describeDefault(option)}\``,
    `${option.description} Takes ${describeValues(option)}.` +
      (option.needs ?? []).map(({ what }) => ` Needs ${what}.`).join(""),
  ]);
  const lines = [["Option and flag", "Default", "Meaning"], ["-", "-", "-"], ...rows].map(
    (cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`,
  );
  return `## ${schema.title}\n\n${lines.join("\n")}`;
}

test("docs/options.md is current", async () => {
  const page = [INTRO, ...[...algorithmSchemas(), RUN_SETTINGS].map(section)].join("\n\n");
  const style = { ...(await resolveConfig(import.meta.filename)), parser: "markdown" };
  await expect(await format(page, style)).toMatchFileSnapshot("../../docs/options.md");
});
