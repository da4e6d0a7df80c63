import { OptionError } from "../../core/errors.js";
import type { Architecture } from "../architecture.js";
import type { Extractor } from "../extractors/extractor.js";
import type { Layer } from "../parameters.js";
import type { CustomModule, OutputName } from "./custom-network.js";

/** One output of a new copy of a custom network. */
export function customExtractor(custom: CustomModule, output: OutputName, name: string): Extractor {
  const network = custom.instance(`${name}.`);
  return {
    outputSize: custom.sizes[output]!,
    parameters: network.parameters,
    apply: (weights, leaves) => network.apply(weights, leaves)[output]!,
  };
}

/**
 * Puts a custom policy in place of the built-in parts, as far as it goes: to the features before a
 * head, or to the head's own outputs. `keepsBodies` puts MLPs after its features.
 */
export function wholePolicy(
  builtIn: Architecture,
  custom: CustomModule,
  keepsBodies: boolean,
): Architecture {
  const has = (output: OutputName): boolean => output in custom.sizes;
  const branch = (output: OutputName, hasBody: boolean): Architecture => {
    const givesHead = output === "scores" || output === "value";
    return {
      ...builtIn,
      source: { custom, output },
      givesHead,
      extractor: (prefix = "") => customExtractor(custom, output, `${prefix}policy`),
      body: hasBody && !givesHead ? builtIn.body : (_name, size) => passThrough(size),
      head: givesHead ? givenHead : builtIn.head,
    };
  };
  return {
    ...branch(has("scores") ? "scores" : "actor", keepsBodies),
    critic(kind) {
      if (kind === "value" && has("value")) return branch("value", false);
      // A Q function needs hidden layers after the action joins the features.
      return has("critic") ? branch("critic", keepsBodies || kind === "q") : builtIn;
    },
  };
}

function givenHead(_name: string, given: number, needed: number): Layer {
  if (given === needed) return passThrough(given);
  throw new OptionError(
    `The custom policy gives ${given} logits, means or Q values for each observation, but the ` +
      `action space needs ${needed}. If they are features, return { actor: features }, or pass the ` +
      `network as policyKwargs.extractor.`,
  );
}

function passThrough(outputSize: number): Layer {
  return { outputSize, parameters: [], apply: (_weights, x) => x };
}
