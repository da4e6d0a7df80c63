import { Command } from "commander";
import { versionOf } from "./version.js";

/** The `steady-rl` command. Commands import what they need when they run, so that help is quick. */
export async function createProgram(args: readonly string[]): Promise<Command> {
  const program = new Command("steady-rl")
    .description("Trains and runs reinforcement learning agents.")
    .version(versionOf("steady-rl"));
  void args;
  return program;
}
