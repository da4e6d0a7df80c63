import { FormatError } from "../../../core/file-format.js";
import { PyName, nameOf } from "../../../host/python/values.js";
import type { Sb3Archive } from "./archive.js";
import type { Arguments } from "./arguments.js";

const POLICY_CLASS =
  /^stable_baselines3\.(common|dqn|sac|td3)\.policies\.(MultiInput)?(?:ActorCritic|DQN|SAC|TD3)?(Cnn)?Policy$/;
const CONTRIB_CLASS =
  /^sb3_contrib\.(qrdqn|tqc|crossq|ars)\.policies\.(MultiInput)?(?:QRDQN|TQC|CrossQ|ARS)?(Cnn|Linear)?Policy$/;

/** The algorithm, as `ALGORITHMS` names it, and the policy's name. SB3's zip states only the latter. */
export function identify(
  archive: Sb3Archive,
  policyKwargs: Arguments,
): { algorithm: string; policy: string } {
  const type = archive.get("policy_class");
  const [, family, multiInput, kind] =
    (type instanceof PyName && (POLICY_CLASS.exec(type.path) ?? CONTRIB_CLASS.exec(type.path))) ||
    [];
  if (!family) {
    throw new FormatError(
      `its policy is the Python class ${nameOf(type)}, which steady-rl cannot represent. It has ` +
        `SB3's MlpPolicy, CnnPolicy and MultiInputPolicy, for PPO, A2C, DQN, SAC, TD3 and DDPG, ` +
        `and sb3-contrib's for QRDQN, TQC, CrossQ, TRPO and ARS.`,
    );
  }
  const policy = `${multiInput ?? kind ?? "Mlp"}Policy`;
  if (family === "common" && archive.has("cg_max_steps")) return { algorithm: "trpo", policy };
  if (family === "common") return { algorithm: archive.has("clip_range") ? "ppo" : "a2c", policy };
  const isDdpg =
    family === "td3" &&
    archive.get("policy_delay") === 1 &&
    archive.get("target_noise_clip") === 0 &&
    policyKwargs.n_critics === 1;
  return { algorithm: isDdpg ? "ddpg" : family, policy };
}
