import { noiseFrom } from "../../core/acting/noise.js";
import { Player, type Playing } from "../../core/acting/player.js";
import { Random } from "../../core/random.js";
import type { PortableGraph } from "../../compiler/portable/portable-graph.js";
import { replayGraph } from "../../compiler/portable/replay.js";
import { tf } from "../../compiler/tf.js";
import type { Policy } from "../../policies/policy.js";
import type { ActingGraph } from "../../callbacks/evaluation/background-evaluator.js";
import type { PlayingModel } from "../../callbacks/model.js";
import { ModelEngines } from "../model/model-engines.js";
import type { ModelOptions } from "../model/model-options.js";
import { observationNames } from "../model/policy-graph.js";
import type { SavedModel } from "../model/saved-model.js";
import { ParameterStore, type GivenParameters } from "../parameters/parameter-store.js";
import { Predictor } from "./predictor.js";

/** A saved model that acts through its traced policy, and so without its algorithm's code. */
export function graphModel(
  { state, preprocessing, actionSpace, wrapping, provenance }: SavedModel,
  { noise, stateSize, usesMasks, engine, ...acting }: ActingGraph,
): PlayingModel & { dispose(): void } {
  const graph = acting.graph as PortableGraph;
  const observationSpace = preprocessing.outputSpace;
  const act: Policy["act"] = (parameters, { observations, actionMasks, memory }, drawn) => {
    const [rows] = observations[0].shape;
    const widthOf = (input: string): number =>
      graph.tensors[graph.inputs[input]].shape[1] as number;
    const leaves = observationNames(observationSpace).map(
      (name, i) => [name, observations[i]] as const,
    );
    const inputs = {
      ...Object.fromEntries(leaves),
      ...memory,
      noise: drawn ?? tf.zeros([rows, noise.size]),
      ...("actionMasks" in graph.inputs && {
        actionMasks: actionMasks ?? tf.ones([rows, widthOf("actionMasks")]),
      }),
    };
    const outputs = replayGraph(graph, rows, { inputs, parameters });
    return { actions: drawn ? outputs.sampledActions : outputs.actions, state: outputs.nextState };
  };
  const policy = { observationSpace, actionSpace, noise: noiseFrom(noise), stateSize, act };

  const saved = state.raw("parameters") as GivenParameters;
  const store = new ParameterStore(
    Object.keys(graph.parameters).map((name) => ({
      name,
      shape: saved[name].shape,
      initialize() {},
    })),
  );
  store.set(saved, false);
  const engines = new ModelEngines();
  if (state.has("engine")) engines.setState(state.part("engine"));
  const predictor = new Predictor(
    engines.forActing({ engine } as ModelOptions),
    policy as Policy,
    store,
  );
  const playing: Playing = {
    policy,
    preprocessing: () => preprocessing,
    wrapping: () => wrapping,
    usesMasks: () => usesMasks,
    gamma: () => 1,
  };
  const seed = state.part("random").count("seed");
  const random = { seed, get: (stream: string) => new Random(seed, stream) };
  const player = new Player({ ...playing, random, actor: () => predictor });
  return {
    ...{ actionSpace, provenance, playing },
    agent: (options = {}) => player.agent(options),
    getEnv: () => undefined,
    dispose: () => predictor.dispose(),
  };
}
