"""Writes muon.json from the real PyTorch: python make-muon.py [SEED]."""

import json
import math
import pathlib
import sys

import torch

# PyTorch orthogonalises in bfloat16, which would hide errors of a percent.
torch.Tensor.bfloat16 = torch.Tensor.clone

# Tall, a bias, wide, a convolution's kernel, a single column, and square.
SHAPES = [[7, 3], [3], [2, 6], [2, 2, 2, 5], [4, 1], [4, 4]]
MATRICES = [0, 2, 3, 5]
CASES = [{}, {"betas": [0.6, 0.9], "weightDecay": 0.3}]

torch.manual_seed(int(sys.argv[1]) if len(sys.argv) > 1 else 0)
sizes = [math.prod(shape) for shape in SHAPES]
start = torch.randn(sum(sizes))
steps = [{"gradient": torch.randn(sum(sizes)) * 0.6**i, "learningRate": 0.1 / (1 + i)} for i in range(4)]


def parts_of(flat):
    return [part.reshape(-1, shape[-1]).double() for part, shape in zip(flat.split(sizes), SHAPES)]


cases = []
for kwargs in CASES:
    betas, decay = kwargs.get("betas", [0.9, 0.999]), kwargs.get("weightDecay", 0)
    parameters = [part.requires_grad_() for part in parts_of(start)]
    matrices = [parameters[i] for i in MATRICES]
    others = [parameter for i, parameter in enumerate(parameters) if i not in MATRICES]
    optimizers = [
        torch.optim.Muon(matrices, momentum=betas[0], weight_decay=decay, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, betas=betas, weight_decay=decay),
    ]
    for step in steps:
        for parameter, gradient in zip(parameters, parts_of(step["gradient"])):
            parameter.grad = gradient
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = step["learningRate"]
            optimizer.step()
    end = torch.cat([parameter.flatten() for parameter in parameters])
    cases.append({"optimizer": "muon", "optimizerKwargs": kwargs, "end": end.tolist()})

steps = [{**step, "gradient": step["gradient"].tolist()} for step in steps]
result = {"torch": torch.__version__, "shapes": SHAPES, "start": start.tolist(), "steps": steps, "cases": cases}
(pathlib.Path(__file__).parent / "muon.json").write_text(json.dumps(result) + "\n")
