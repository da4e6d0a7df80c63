import { Command } from "commander";

export function doctorCommand(): Command {
  return new Command("doctor")
    .description("show the engines that work here, and what would make training faster")
    .option("--json", "Prints the findings as JSON.")
    .action(report);
}

async function report(flags: { json?: boolean }): Promise<void> {
  const { examineMachine } = await import("../examine-machine.js");
  const findings = await examineMachine();
  const width = Math.max(...findings.map(({ subject }) => subject.length));
  const table = findings.map(({ subject, found }) => `${subject.padEnd(width)}  ${found}`);
  const advice = findings.flatMap(({ advice }) => (advice ? [`- ${advice}`] : []));
  const closing =
    advice.length > 0 ? ["To train faster:", ...advice] : ["Nothing here would speed up training."];
  const text = flags.json ? JSON.stringify(findings) : [...table, "", ...closing].join("\n");
  process.stdout.write(`${text}\n`);
}
