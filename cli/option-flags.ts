import { Option as Flag, type Command } from "commander";
import { OptionError } from "../core/errors.js";
import { describeDefault } from "../core/options/describe.js";
import { isGroup, type Group, type Option, type OptionSchema } from "../core/options/index.js";
import { renamedTo } from "../core/options/unknown-option.js";

/** The flag of an option. `policyKwargs.netArch` is just `--net-arch`. */
export function flagOf(path: readonly string[]): string {
  const names = path.length > 1 && path[0] === "policyKwargs" ? path.slice(1) : path;
  return `--${names.join("-").replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
}

/** A layer of settings that holds one value. */
export function nest(path: readonly string[], value: unknown): object {
  return path.reduceRight((inner, name) => ({ [name]: inner }), value) as object;
}

/** What other tools call these settings. */
const OTHER_NAMES = new Map([
  ["lr", "learningRate"],
  ["steps", "timesteps"],
  ["total-timesteps", "timesteps"],
]);

/** Gives a command a flag for each option of some schemas, and collects the text they are given. */
export class OptionFlags {
  /** One object of settings for each flag that was used, in the order they were typed. */
  readonly given: object[] = [];
  readonly #command: Command;

  constructor(command: Command) {
    this.#command = command;
    command.configureOutput({ outputError: (message, write) => write(this.#advise(message)) });
  }

  /** An option that several of the schemas have gets one flag. */
  add(heading: string, schemas: readonly OptionSchema[]): void {
    const uses = new Map<string, { path: string[]; owners: Map<string, Option> }>();
    const visit = (owner: string, group: Group, parents: string[]): void => {
      for (const [name, option] of Object.entries(group.properties)) {
        const path = [...parents, name];
        const use = uses.get(path.join(".")) ?? { path, owners: new Map<string, Option>() };
        uses.set(path.join("."), use);
        use.owners.set(owner, option);
        if (isGroup(option)) visit(owner, option, path);
      }
    };
    for (const schema of schemas) visit(schema.title, schema, []);

    for (const { path, owners } of uses.values()) {
      const [option] = owners.values();
      const help = describeFlag(owners, schemas.length);
      const isSwitch = [option, ...(option.anyOf ?? [])].some(({ type }) => type === "boolean");
      const usage = `${flagOf(path)} ${isSwitch ? "[value]" : `<${placeholderOf(option)}>`}`;
      if (this.#has(flagOf(path))) {
        throw new OptionError(
          `The option ${path.join(".")} of ${[...owners.keys()][0]} cannot be ${flagOf(path)}, ` +
            `since ${this.#command.name()} has that flag already. Give the option another name.`,
        );
      }
      this.#addFlag(
        new Flag(usage, help).helpGroup(heading).hideHelp(isGroup(option)),
        path,
        "true",
      );
      if (isSwitch)
        this.#addFlag(new Flag(flagOf(path).replace("--", "--no-")).hideHelp(), path, "false");
    }
  }

  /** Commander suggests the nearest spelling, which misleads for another tool's name. */
  #advise(message: string): string {
    if (message.startsWith("error: too many arguments")) {
      const [given] = this.#command.args;
      return (
        `error: ${this.#command.name()} takes only flags, but was given '${given}'. ` +
        `If that is the env, write --env ${given}.\n`
      );
    }
    const [unknown, name = ""] = /^error: unknown option '--([\w-]+).*/.exec(message) ?? [];
    const flag = flagOf((OTHER_NAMES.get(name) ?? renamedTo(name))?.split(".") ?? []);
    return this.#has(flag) ? `${unknown}. Use ${flag}.\n` : message;
  }

  #has(flag: string): boolean {
    return this.#command.options.some(({ long }) => long === flag);
  }

  #addFlag(flag: Flag, path: string[], whenBare: string): void {
    this.#command.addOption(flag);
    this.#command.on(`option:${flag.name()}`, (text?: string | null) =>
      this.given.push(nest(path, text ?? whenBare)),
    );
  }
}

function placeholderOf(option: Option): string {
  if (option.enum) return "name";
  return { integer: "n", number: "x", string: "text" }[option.type as string] ?? "value";
}

/** One name can mean different things to different algorithms, so each meaning gets its sentence. */
function describeFlag(owners: Map<string, Option>, schemaCount: number): string {
  const meanings = new Set(Array.from(owners.values(), ({ description }) => description));
  const sentences = Array.from(meanings, (meaning) => {
    const sharers = new Map([...owners].filter(([, { description }]) => description === meaning));
    const [{ enum: values }] = sharers.values();
    const choices = values ? ` One of ${values.join(", ")}.` : "";
    return `${meaning ?? ""}${choices} ${describeDefaults(sharers, schemaCount)}`;
  });
  return sentences.join(" ").trim();
}

function describeDefaults(owners: Map<string, Option>, schemaCount: number): string {
  const defaults = Array.from(owners, ([owner, option]) => [owner, describeDefault(option)]);
  const isShared =
    owners.size === schemaCount && defaults.every(([, text]) => text === defaults[0][1]);
  if (!isShared) return `(${defaults.map((pair) => pair.join(": ")).join(", ")})`;
  return defaults[0][1] === "null" ? "" : `(default: ${defaults[0][1]})`;
}
