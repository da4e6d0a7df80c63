"""One run of Stable-Baselines3 on a preset. In benchmarks/: python -m zoo.train_sb3 JOB_AS_JSON."""

import json
import sys

import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.noise import NormalActionNoise, OrnsteinUhlenbeckActionNoise
from stable_baselines3.common.vec_env import VecNormalize

from sb3_options import algorithm_named, as_sb3

NOISES = {"normal": NormalActionNoise, "ornsteinUhlenbeck": OrnsteinUhlenbeckActionNoise}


def train(env_id, seed, algo, timesteps, n_envs=1, normalize=False, policy="MlpPolicy", **options):
    env = make_vec_env(env_id, n_envs=n_envs, seed=seed)
    if normalize:
        env = VecNormalize(env, gamma=options.get("gamma", 0.99))
    if noise := options.get("action_noise"):
        ones = np.ones(env.action_space.shape)
        options["action_noise"] = NOISES[noise["type"]](0 * ones, noise["sigma"] * ones)
    return algorithm_named(algo)(policy, env, seed=seed, device="cpu", **options).learn(timesteps)


def score(model, env_id, evaluation, deterministic):
    n_envs = evaluation["nEnvs"]
    env = make_vec_env(env_id, n_envs=n_envs, seed=evaluation["seed"])
    if trained := model.get_vec_normalize_env():
        env = VecNormalize(env, training=False, norm_reward=False)
        env.obs_rms = trained.obs_rms

    def redraw_noise(step, _):
        # As our agents do, hold gSDE's noise for an episode rather than for the whole evaluation.
        if model.use_sde and step["i"] == 0 and step["done"]:
            model.policy.reset_noise(n_envs)

    mean, _ = evaluate_policy(model, env, evaluation["episodes"], deterministic, callback=redraw_noise)
    return round(float(mean), 2)


torch.set_num_threads(1)
job = json.loads(sys.argv[1])
settings = as_sb3(job["settings"])
env_id = settings.pop("env").removeprefix("gym:")
model = train(env_id, job["seed"], **settings)
if model.use_sde:
    model.policy.reset_noise(job["evaluation"]["nEnvs"])
result = {
    "version": sb3.__version__,
    "steps": model.num_timesteps,
    "deterministic": score(model, env_id, job["evaluation"], True),
    "sampled": score(model, env_id, job["evaluation"], False),
}
print(json.dumps(result))
