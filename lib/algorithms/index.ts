import { CheckpointError } from "../../core/errors.js";
import { inspect } from "../../core/inspect.js";
import type { BaseModel } from "../model/base-model.js";
import { restoreModel } from "../model/loading.js";
import type { LoadOptions, ModelClass } from "../model/loading.js";
import { SavedModel } from "../model/saved-model.js";
import type { ModelSource } from "../model/saved-model.js";
import { A2C } from "./a2c.js";
import { A3C } from "./a3c.js";
import { ACER } from "./acer.js";
import { ACKTR } from "./acktr.js";
import { ARS } from "./ars.js";
import { AlphaZero } from "./alpha-zero.js";
import { CrossQ } from "./crossq.js";
import { DQN } from "./dqn.js";
import { GAIL } from "./gail.js";
import { IMPALA } from "./impala.js";
import { IQL } from "./iql.js";
import { PPO2 } from "./ppo.js";
import { QRDQN } from "./qrdqn.js";
import { SAC } from "./sac.js";
import { DDPG, TD3 } from "./td3.js";
import { TQC } from "./tqc.js";
import { TRPO } from "./trpo.js";
import { checkOption, rule } from "../../core/options/index.js";

export { A2C, type A2cOptions } from "./a2c.js";
export { A3C, type A3cOptions } from "./a3c.js";
export { IMPALA, type ImpalaOptions } from "./impala.js";
export { ACER, type AcerOptions } from "./acer.js";
export { ACKTR, type AcktrOptions } from "./acktr.js";
export { TRPO, type TrpoOptions } from "./trpo.js";
export { ARS, type ArsOptions } from "./ars.js";
export { AlphaZero, type AlphaZeroOptions } from "./alpha-zero.js";
export { DQN, type DqnOptions } from "./dqn.js";
export { QRDQN, type QrDqnOptions } from "./qrdqn.js";
export { IQL, type IqlOptions } from "./iql.js";
export { SAC, type SacOptions } from "./sac.js";
export { TQC, type TqcOptions } from "./tqc.js";
export { CrossQ, type CrossQOptions } from "./crossq.js";
export { DDPG, TD3, type DdpgOptions, type Td3Options } from "./td3.js";
export { GAIL, gailOptions, gailReward, type GailOptions } from "./gail.js";
export { PPO2, PPO2 as PPO, type PpoOptions } from "./ppo.js";

/** Every algorithm, by the names that the command line takes. */
export const ALGORITHMS: Readonly<Record<string, ModelClass>> = {
  ppo: PPO2,
  ppo2: PPO2,
  a2c: A2C,
  acktr: ACKTR,
  trpo: TRPO,
  ars: ARS,
  acer: ACER,
  dqn: DQN,
  qrdqn: QRDQN,
  ddpg: DDPG,
  td3: TD3,
  sac: SAC,
  tqc: TQC,
  crossq: CrossQ,
  iql: IQL,
  gail: GAIL,
  alphazero: AlphaZero,
  a3c: A3C,
  impala: IMPALA,
};

/** Loads a saved model of any algorithm, built in or among `algorithms`. See `PPO2.load`. */
export async function loadModel(
  source: ModelSource,
  given?: LoadOptions & { algorithms?: readonly ModelClass<unknown, never>[] } & Record<
      string,
      unknown
    >,
): Promise<BaseModel> {
  const { algorithms = [], ...others } = given ?? {};
  checkOption("loadModel", "algorithms", algorithms, CLASSES);
  const saved = await SavedModel.read(source);
  const Class = [...algorithms, ...Object.values(ALGORITHMS)].find(
    ({ optionSchema }) => optionSchema.title === saved.algorithm,
  );
  if (Class)
    return restoreModel(
      Class as ModelClass,
      saved,
      given && "algorithms" in given ? others : given,
    );
  throw new CheckpointError(
    `The model's algorithm is ${inspect(saved.algorithm)}, which this version of steady-rl does not have. If it ` +
      `comes from defineAlgorithm, give its class: loadModel(path, { algorithms: [TheClass] }), or ` +
      `--algo with its module. Otherwise, update steady-rl.`,
  );
}

const CLASSES = rule(
  "a list of classes from defineAlgorithm",
  (list) =>
    Array.isArray(list) && list.every((Class: Partial<ModelClass> | null) => Class?.optionSchema),
);
