"""Writes optimizers.json from the real PyTorch and SB3: python make-optimizers.py [SEED]."""

import json
import pathlib
import sys

import torch
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike

CASES = [
    ("adamw", torch.optim.AdamW, {}, {}),
    ("adamw", torch.optim.AdamW, {"weight_decay": 0.3, "betas": (0.8, 0.9)}, {}),
    ("amsgrad", torch.optim.Adam, {"betas": (0.9, 0.6), "weight_decay": 0.01}, {"amsgrad": True}),
    ("rmsprop", torch.optim.RMSprop, {"momentum": 0.7, "alpha": 0.9}, {}),
    ("rmspropTf", RMSpropTFLike, {"eps": 1e-5}, {}),
    ("rmspropTf", RMSpropTFLike, {"eps": 0.1, "alpha": 0.5, "momentum": 0.6, "weight_decay": 0.1}, {}),
    ("sgd", torch.optim.SGD, {}, {}),
    ("sgd", torch.optim.SGD, {"momentum": 0.9, "weight_decay": 0.1}, {}),
    ("sgd", torch.optim.SGD, {"momentum": 0.9, "nesterov": True}, {}),
]

torch.manual_seed(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
start = torch.randn(5)
# The gradients shrink, so that AMSGrad's peak differs from the average.
steps = [{"gradient": torch.randn(5) * 0.6**i, "learningRate": 0.1 / (1 + i)} for i in range(8)]
cases = []
for name, make, kwargs, extra in CASES:
    parameter = start.clone().requires_grad_()
    optimizer = make([parameter], lr=1, **kwargs, **extra)
    for step in steps:
        optimizer.param_groups[0]["lr"] = step["learningRate"]
        parameter.grad = step["gradient"].clone()
        optimizer.step()
    ours = {key.replace("_d", "D"): value for key, value in kwargs.items()}
    cases.append({"optimizer": name, "optimizerKwargs": ours, "end": parameter.tolist()})

steps = [{**step, "gradient": step["gradient"].tolist()} for step in steps]
result = {"torch": torch.__version__, "start": start.tolist(), "steps": steps, "cases": cases}
(pathlib.Path(__file__).parent / "optimizers.json").write_text(json.dumps(result) + "\n")
