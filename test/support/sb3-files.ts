import { zip } from "./zip-files.js";
import type { Files } from "./zip-files.js";

/** Pickle instructions that are already written. */
class Raw {
  readonly bytes: Buffer;

  constructor(...parts: (Buffer | string)[]) {
    this.bytes = Buffer.concat(parts.map((part) => Buffer.from(part as string, "latin1")));
  }
}

function counted(opcode: string, bytes: Buffer) {
  const count = Buffer.alloc(4);
  count.writeUInt32LE(bytes.length);
  return new Raw(opcode, count, bytes).bytes;
}

function encode(value: unknown): Buffer {
  if (value instanceof Raw) return value.bytes;
  if (value === null) return Buffer.from("N");
  if (typeof value === "boolean") return Buffer.of(value ? 0x88 : 0x89);
  if (typeof value === "string") return counted("X", Buffer.from(value));
  if (typeof value === "number") {
    const bytes = Buffer.alloc(8);
    bytes.writeDoubleBE(value);
    return new Raw("G", bytes).bytes;
  }
  if (ArrayBuffer.isView(value)) return counted("B", Buffer.from(value.buffer));
  if (Array.isArray(value)) return new Raw("(", ...value.map(encode), "t").bytes;
  const entries = value instanceof Map ? [...value] : Object.entries(value as object);
  return new Raw("}(", ...entries.flat().map(encode), "u").bytes;
}

export const pickle = (value: unknown) => new Raw("\x80\x04", encode(value), ".").bytes;

export const pyName = (path: string) => new Raw(`c${path.replace(/\.(?=\w+$)/, "\n")}\n`);

export function pyCall(path: string, args: unknown[], state?: unknown) {
  const build = state === undefined ? [] : [encode(state), "b"];
  return new Raw(pyName(path).bytes, encode(args), "R", ...build);
}

const dtype = (code: string) => pyCall("numpy.dtype", [code], [3, "<"]);

export function ndArray(data: ArrayBufferView, code: string, shape: number[], isFortran = false) {
  const state = [1, shape, dtype(code), isFortran, data];
  return pyCall("numpy.core.multiarray._reconstruct", [], state);
}

function box(size: number) {
  const bound = (value: number) => ndArray(new Float32Array(size).fill(value), "f4", [size]);
  const state = { dtype: dtype("f4"), _shape: [size], low: bound(-2), high: bound(2) };
  return pyCall("gymnasium.spaces.box.Box", [], state);
}

export function vecNormalizePickle() {
  const moments = (mean: number[], variance: number[]) =>
    pyCall("stable_baselines3.common.running_mean_std.RunningMeanStd", [], {
      mean: ndArray(Float64Array.from(mean), "f8", [mean.length]),
      var: ndArray(Float64Array.from(variance), "f8", [mean.length]),
      count: 50,
    });
  const state = {
    observation_space: box(3),
    ...{ training: true, norm_obs: true, norm_reward: true, clip_obs: 10, clip_reward: 10 },
    ...{ gamma: 0.99, epsilon: 1e-8, obs_rms: moments([1, 1, 1], [4, 4, 4]) },
    ret_rms: moments([0], [9]),
  };
  return pickle(pyCall("stable_baselines3.common.vec_env.vec_normalize.VecNormalize", [], state));
}

type Tensor = (shape: number[], values: number[], strides?: number[]) => unknown;

/** The files of a PyTorch zip. `build` makes its value, with tensors from the function it is given. */
export function torchFiles(build: (tensor: Tensor) => unknown): Files {
  const files: Files = {};
  const root = build((shape, values, strides = shape.length === 2 ? [shape[1], 1] : [1]) => {
    const key = String(Object.keys(files).length);
    files[`archive/data/${key}`] = Buffer.from(Float32Array.from(values).buffer);
    const storage = new Raw(encode(["storage", pyName("torch.FloatStorage"), key]), "Q");
    return pyCall("torch._utils._rebuild_tensor_v2", [storage, 0, shape, strides]);
  });
  return { ...files, "archive/data.pkl": pickle(root) };
}

export const serialized = (value: unknown) => ({
  ":serialized:": pickle(value).toString("base64"),
});

/** Shapes and values as PyTorch has them, with the shared layer that SB3 had before 1.8. */
export const WEIGHTS: Record<string, [number[], number[]]> = {
  log_std: [[1], [0]],
  "mlp_extractor.shared_net.0.weight": [
    [2, 3],
    [1, 2, 3, -1, 0, 1],
  ],
  "mlp_extractor.shared_net.0.bias": [[2], [0, 0.5]],
  "action_net.weight": [
    [1, 2],
    [0.5, -1],
  ],
  "action_net.bias": [[1], [0.25]],
  "value_net.weight": [
    [1, 2],
    [2, 1],
  ],
  "value_net.bias": [[1], [0]],
};

/** A tiny PPO for Pendulum, before it is zipped. Adam has taken two steps, and its moments are 1. */
export function sb3Parts(changes = {}, weights = WEIGHTS) {
  const data = {
    policy_class: serialized(pyName("stable_baselines3.common.policies.ActorCriticPolicy")),
    policy_kwargs: serialized({ activation_fn: pyName("torch.nn.modules.activation.ReLU") }),
    observation_space: serialized(box(3)),
    action_space: serialized(box(1)),
    clip_range: serialized(
      pyCall("stable_baselines3.common.utils.ConstantSchedule", [], { val: 0.3 }),
    ),
    ...{ n_steps: 8, batch_size: 8, n_epochs: 1, num_timesteps: 16, _total_timesteps: 24 },
    ...{ _last_obs: [0], tensorboard_log: "elsewhere" },
    ...changes,
  };
  const entries = Object.entries(weights);
  const policy = torchFiles((tensor) => new Map(entries.map(([name, w]) => [name, tensor(...w)])));
  const optimizer = torchFiles((tensor) => {
    const states = entries.map(([, [shape, values]]) => {
      const ones = tensor(
        shape,
        values.map(() => 1),
      );
      return { step: 2, exp_avg: ones, exp_avg_sq: ones };
    });
    return { state: new Map(states.entries()), param_groups: [{ params: [...states.keys()] }] };
  });
  return { data, policy, optimizer };
}

const stored = { compress: false };
const zipped = new WeakMap<Files, Promise<Buffer>>();

/** A fuzz changes one file at a time, and zipping the others again would take most of its time. */
function zipOnce(files: Files) {
  if (!zipped.has(files)) zipped.set(files, zip(files, stored));
  return zipped.get(files)!;
}

export async function sb3Zip({ data, policy, optimizer } = sb3Parts(), folder = "") {
  const files = {
    [`${folder}data`]: Buffer.from(
      JSON.stringify(data, null, 4).replaceAll('"Infinity"', "Infinity"),
    ),
    [`${folder}policy.pth`]: await zipOnce(policy),
    [`${folder}policy.optimizer.pth`]: await zipOnce(optimizer),
  };
  return zip(files, stored);
}
