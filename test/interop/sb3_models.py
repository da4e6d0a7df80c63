"""Trains a small Stable-Baselines3 model of each kind, and saves it with what it computes.

Usage: sb3_models.py FOLDER. Observations are written as the env gives them.
Where sb3-contrib is installed, it makes models of its algorithms too.
"""

import importlib.util
import json
import sys
import warnings
from collections import OrderedDict

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import A2C, DDPG, DQN, PPO, SAC, TD3, HerReplayBuffer
from stable_baselines3.common import noise, utils
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize
from torch import nn

warnings.simplefilter("ignore")
torch.set_num_threads(1)
FOLDER = sys.argv[1]
STEPS = 24
SMALL = {
    "PPO": dict(n_steps=8, batch_size=4, n_epochs=1),
    "A2C": dict(n_steps=8),
    "TRPO": dict(n_steps=8, batch_size=4),
    "ARS": dict(n_delta=2),
}

VECTOR = spaces.Box(-3, 5, (3,))
IMAGE = spaces.Box(0, 255, (44, 52, 2), np.uint8)
TINY_IMAGE = spaces.Box(0, 255, (4, 5, 3), np.uint8)
# Not in the order of their keys.
MIXED = spaces.Dict(OrderedDict(z=VECTOR, m=IMAGE, a=spaces.Discrete(3), b=spaces.MultiDiscrete([2, 3])))
FLAT = spaces.Dict(OrderedDict(z=VECTOR, a=spaces.Box(0, 9, (2, 2), np.float64)))
GOALS = spaces.Dict(observation=VECTOR, achieved_goal=VECTOR, desired_goal=VECTOR)
CHOICE = spaces.Discrete(4)
FORCES = spaces.Box(np.float32([-2, 0]), np.float32([2, 5]))


class Noise(gym.Env):
    def __init__(self, observations, actions):
        self.observation_space, self.action_space = observations, actions
        observations.seed(0)

    def reset(self, seed=None, options=None):
        self.steps = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        self.steps += 1
        return self.observation_space.sample(), self.steps / 3, False, self.steps == 7, {}

    def compute_reward(self, achieved, desired, info):
        return -np.abs(achieved - desired).sum(-1)


def linear_schedule(initial):
    return lambda remaining: remaining * initial


def flat(value):
    if isinstance(value, dict):
        return {key: flat(item) for key, item in value.items()}
    value = np.asarray(value)
    return value.ravel().tolist() if value.ndim else value.item()


def readings(model, observation):
    """The actions, and whatever else model.inspect() can be compared with."""
    policy = model.policy
    seen = {"action": model.predict(observation, deterministic=True)[0][0]}
    tensor = policy.obs_to_tensor(observation)[0]
    name = type(model).__name__
    if name == "QRDQN":
        seen["quantiles"] = policy.quantile_net(tensor)[0].T
    elif name == "TQC":
        seen["quantiles"] = policy.critic(tensor, policy._predict(tensor, deterministic=True))[0].mean(0)
    elif name == "DQN":
        seen["qValues"] = policy.q_net(tensor)[0]
    elif isinstance(policy, ActorCriticPolicy):
        seen["value"] = policy.predict_values(tensor)[0]
        distribution = policy.get_distribution(tensor).distribution
        if isinstance(distribution, torch.distributions.Categorical):
            seen["probabilities"] = distribution.probs[0]
        if isinstance(distribution, torch.distributions.Normal) and not policy.squash_output:
            seen["std"] = distribution.stddev[0]
    elif name != "ARS":
        values = torch.cat(policy.critic(tensor, policy._predict(tensor, deterministic=True)), 1)[0]
        seen["value"] = values.min() if name in ("SAC", "CrossQ") else values[0]
    return {name: np.ravel(value).tolist() for name, value in seen.items()}


@torch.no_grad()
def mark(model):
    """Makes targets and optimizer states known multiples of the weights, to check their layout by."""
    named = dict(model.policy.named_parameters())
    for name, weight in named.items():
        if "_target" not in name:
            weight += torch.randn_like(weight) * (0.3 / weight[0].numel() ** 0.5)
    for name, weight in named.items():
        if "_target" in name:
            weight.copy_(model.policy.state_dict()[name.replace("_target", "")] / 2)
    for name in model._get_torch_save_params()[0]:
        optimizer = model
        for part in name.split("."):
            optimizer = getattr(optimizer, part)
        for weight, state in getattr(optimizer, "state", {}).items():
            for key in state.keys() - {"step"}:
                state[key] = weight.square() if "sq" in key else weight / 4


def make(name, algorithm, observations, actions, policy="MlpPolicy", wrappers=(), **options):
    env = DummyVecEnv([lambda: Noise(observations, actions)])
    for wrap in wrappers:
        env = wrap(env)
    small = SMALL.get(algorithm.__name__, dict(learning_starts=16, buffer_size=99, batch_size=4))
    model = algorithm(policy, env, **{"seed": 0, **small, **options}).learn(STEPS)
    mark(model)
    model.save(f"{FOLDER}/{name}.zip")
    if normalize := model.get_vec_normalize_env():
        normalize.save(f"{FOLDER}/{name}.pkl")
        normalize.training = False

    # One episode through the real wrappers, beside the raw frames that went into them.
    bare, steps = env.unwrapped, []
    observation = env.reset()
    for _ in range(4):
        raw = bare._obs_from_buf()
        raw = {key: raw[key][0] for key in raw} if isinstance(raw, dict) else raw[0]
        with torch.no_grad():
            steps.append({"observation": flat(raw), **readings(model, observation)})
        observation = env.step(np.array([actions.sample()]))[0]
    with open(f"{FOLDER}/{name}.json", "w") as file:
        json.dump(steps, file)


def stack(env):
    return VecFrameStack(env, 3)


def normalize(**options):
    return lambda env: VecNormalize(env, **options)


class OwnPolicy(ActorCriticPolicy):
    pass


class OwnExtractor(FlattenExtractor):
    pass


# Unmarked, since their optimizers show the size of the observations that they trained on.
for algorithm, task in (DQN, "CartPole-v1"), (SAC, "MountainCarContinuous-v0"):
    for seed in range(3):
        for kind, wrap in ("raw", lambda env: env), ("scaled", VecNormalize):
            env = wrap(make_vec_env(task, seed=seed))
            model = algorithm("MlpPolicy", env, seed=seed, batch_size=16, policy_kwargs=dict(net_arch=[8]))
            model.learn(150).save(f"{FOLDER}/{algorithm.__name__}-{kind}-{seed}.zip")

NARROW = dict(net_arch=[8])
CNN = dict(net_arch=[8], features_extractor_kwargs=dict(features_dim=8))
MULTI = dict(net_arch=[8], features_extractor_kwargs=dict(cnn_output_dim=8))

for algorithm in (PPO, A2C, DQN, SAC, TD3, DDPG):
    name, actions = algorithm.__name__, CHOICE if algorithm in (A2C, DQN) else FORCES
    make(f"{name}-mlp", algorithm, VECTOR, actions)
    make(f"{name}-cnn", algorithm, IMAGE, actions, "CnnPolicy", policy_kwargs=dict(CNN))
    make(f"{name}-multi", algorithm, MIXED, actions, "MultiInputPolicy", policy_kwargs=dict(MULTI))
    make(f"{name}-linear", algorithm, TINY_IMAGE, actions, policy_kwargs=dict(net_arch=[]))

make(
    "PPO-options", PPO, spaces.Discrete(5), spaces.MultiDiscrete([2, 3]),
    learning_rate=linear_schedule(1e-3), clip_range=utils.LinearSchedule(0.3, 0.1, 1.0),
    clip_range_vf=0.7, gamma=np.float32(0.5), target_kl=9, max_grad_norm=np.inf,
    policy_kwargs=dict(
        net_arch=dict(pi=[5], vf=[7, 6]), activation_fn=nn.GELU, optimizer_class=torch.optim.AdamW
    ),
)
make("PPO-sde", PPO, FLAT, FORCES, "MultiInputPolicy", use_sde=True, policy_kwargs=dict(net_arch=[]))
make(
    "PPO-squashed", PPO, VECTOR, FORCES, use_sde=True, sde_sample_freq=4,
    policy_kwargs=dict(NARROW, squash_output=True, full_std=False, use_expln=True),
)
make(
    "PPO-unshared", PPO, IMAGE, CHOICE, "CnnPolicy",
    policy_kwargs=dict(CNN, share_features_extractor=False, optimizer_kwargs=dict(amsgrad=True)),
)
make(
    "PPO-scaled-image", PPO, spaces.Box(0, 1, (2, 36, 44)), CHOICE, "CnnPolicy",
    policy_kwargs=dict(CNN, normalize_images=False),
)
make("PPO-stacked-cnn", PPO, IMAGE, CHOICE, "CnnPolicy", [stack], policy_kwargs=dict(CNN))
make("PPO-normalized", PPO, VECTOR, FORCES, wrappers=[normalize(clip_obs=1.5, gamma=0.9)])
make("PPO-normalized-frames", PPO, FLAT, FORCES, "MultiInputPolicy", [normalize(), stack])
make("PPO-normalized-stacks", PPO, VECTOR, FORCES, wrappers=[stack, normalize()])
make(
    "PPO-normalized-key", PPO, MIXED, CHOICE, "MultiInputPolicy", [normalize(norm_obs_keys=["z"])],
    policy_kwargs=dict(MULTI),
)
make("PPO-own-schedule", PPO, VECTOR, CHOICE, learning_rate=lambda left: 1e-3 * left**2)
make("PPO-old-schedule", PPO, VECTOR, CHOICE, learning_rate=utils.get_linear_fn(0.1, 0.01, 1))
make("A2C-adam", A2C, spaces.MultiBinary(3), spaces.MultiBinary(2), use_rms_prop=False)
make(
    "A2C-tf", A2C, VECTOR, FORCES,
    policy_kwargs=dict(optimizer_class=RMSpropTFLike, optimizer_kwargs=dict(eps=1e-4, momentum=0.5)),
)
make("SAC-sde", SAC, VECTOR, FORCES, use_sde=True, ent_coef=0.1, policy_kwargs=dict(NARROW))
make("SAC-normalized", SAC, FLAT, FORCES, "MultiInputPolicy", [normalize()], policy_kwargs=dict(NARROW))
make(
    "SAC-shared", SAC, IMAGE, FORCES, "CnnPolicy",
    policy_kwargs=dict(CNN, share_features_extractor=True),
)
make(
    "SAC-her", SAC, GOALS, FORCES, "MultiInputPolicy", replay_buffer_class=HerReplayBuffer,
    replay_buffer_kwargs=dict(n_sampled_goal=2, goal_selection_strategy="final"),
    policy_kwargs=dict(NARROW),
)
make(
    "TD3-options", TD3, VECTOR, FORCES, train_freq=(1, "episode"), gradient_steps=-1, n_steps=2,
    action_noise=noise.OrnsteinUhlenbeckActionNoise(np.zeros(2), np.array([0.25, 0.5]), theta=0.3),
    policy_kwargs=dict(net_arch=dict(pi=[4], qf=[6, 5]), n_critics=3),
)

make("refused-policy", PPO, VECTOR, CHOICE, OwnPolicy)
make("refused-activation", PPO, VECTOR, CHOICE, policy_kwargs=dict(activation_fn=nn.Mish))
make("refused-extractor", DQN, VECTOR, CHOICE, policy_kwargs=dict(features_extractor_class=OwnExtractor))

if importlib.util.find_spec("sb3_contrib"):
    from sb3_contrib import ARS, QRDQN, TQC, TRPO, CrossQ

    for algorithm in (QRDQN, TQC, TRPO, CrossQ, ARS):
        name, actions = algorithm.__name__, CHOICE if algorithm is QRDQN else FORCES
        make(f"{name}-mlp", algorithm, VECTOR, actions)
        make(f"{name}-flattened", algorithm, TINY_IMAGE, actions, policy_kwargs=dict(NARROW))
        if algorithm not in (CrossQ, ARS):
            make(f"{name}-multi", algorithm, MIXED, actions, "MultiInputPolicy", policy_kwargs=dict(MULTI))
    make("QRDQN-cnn", QRDQN, IMAGE, CHOICE, "CnnPolicy", policy_kwargs=dict(CNN, n_quantiles=3))
    make(
        "TQC-options", TQC, VECTOR, FORCES, use_sde=True, top_quantiles_to_drop_per_net=1,
        policy_kwargs=dict(NARROW, n_quantiles=4, n_critics=3),
    )
    make("TRPO-options", TRPO, VECTOR, CHOICE, wrappers=[normalize()], cg_damping=0.5, target_kl=0.25)
    make(
        "CrossQ-options", CrossQ, VECTOR, FORCES, use_sde=True, policy_delay=1,
        policy_kwargs=dict(NARROW, renorm_warmup_steps=2, optimizer_kwargs=dict(eps=1e-4)),
    )
    make("CrossQ-plain", CrossQ, TINY_IMAGE, FORCES, policy_kwargs=dict(NARROW, batch_norm=False))
    make("CrossQ-linear", CrossQ, TINY_IMAGE, FORCES, policy_kwargs=dict(net_arch=[]))
    make("ARS-linear", ARS, VECTOR, FORCES, "LinearPolicy", [normalize()], delta_std=0.25, n_top=1)
    make("ARS-choices", ARS, VECTOR, CHOICE, policy_kwargs=dict(NARROW, with_bias=False, squash_output=True))
