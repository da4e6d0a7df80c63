"""Saves Stable-Baselines3 models of picture_env.py, and what each does in its own env from seed 1.

Usage: sb3_layouts.py FOLDER CASES, where CASES is JSON.
"""

import json
import sys
import warnings

import numpy as np
import stable_baselines3 as sb3
import torch
from echo_env import Echo
from picture_env import Pictures
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    VecFrameStack,
    VecNormalize,
    VecTransposeImage,
)

warnings.simplefilter("ignore")
torch.set_num_threads(1)
FOLDER = sys.argv[1]
WRAPPERS = {
    "stack": lambda env: VecFrameStack(env, 2),
    "stack first": lambda env: VecFrameStack(env, 2, "first"),
    "normalize": VecNormalize,
    "normalize z": lambda env: VecNormalize(env, norm_obs_keys=["z"]),
    "transpose": VecTransposeImage,
}


def make(name, policy, env, wrappers=(), algorithm="PPO", kwargs={}, compiles=None, **_):
    venv = DummyVecEnv([lambda: Pictures(**env)])
    for wrapper in wrappers:
        venv = WRAPPERS[wrapper](venv)
    small = dict(n_steps=8, n_epochs=1) if algorithm == "PPO" else dict(buffer_size=20, learning_starts=6)
    kwargs = {"net_arch": [8], **kwargs}
    width = {"CnnPolicy": "features_dim", "MultiInputPolicy": "cnn_output_dim"}.get(policy)
    if width:
        kwargs["features_extractor_kwargs"] = {width: 8, **kwargs.get("features_extractor_kwargs", {})}
    model = getattr(sb3, algorithm)(policy, venv, seed=0, batch_size=4, policy_kwargs=kwargs, **small)
    model.learn(8)
    with torch.no_grad():
        for weight in model.policy.parameters():
            weight += torch.randn_like(weight) * (0.5 / weight[0].numel() ** 0.5)

    if normalize := model.get_vec_normalize_env():
        normalize.save(f"{FOLDER}/{name}.pkl")
        normalize.training = False
    venv.seed(1)
    observation, actions = venv.reset(), []
    for _ in range(7):
        actions.append(model.predict(observation, deterministic=True)[0])
        observation = venv.step(actions[-1])[0]
    with open(f"{FOLDER}/{name}.json", "w") as file:
        json.dump(np.concatenate(actions).tolist(), file)

    if compiles == "policy":
        model.policy = torch.compile(model.policy)
    if compiles == "part":
        model.policy.mlp_extractor = torch.compile(model.policy.mlp_extractor)
    model.save(f"{FOLDER}/{name}.zip")
    if name == "last cnn":
        sb3.PPO.load(f"{FOLDER}/{name}.zip", venv).save(f"{FOLDER}/resaved.zip")


for name, case in json.loads(sys.argv[2]).items():
    make(name, **case)

whole = sb3.PPO("MlpPolicy", Echo("int64"))
with torch.no_grad():
    whole.policy.action_net.bias.copy_(torch.tensor([0.9, -0.9, 4.8]))
whole.save(f"{FOLDER}/int64.zip")
