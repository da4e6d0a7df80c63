"""Times recurrent PPO's update in PyTorch: python torch_lstm.py JOB_AS_JSON. ours-lstm.js is its twin."""

import json
import sys
import time

import torch
from torch import nn

job = json.loads(sys.argv[1])
envs, steps, units = job["nEnvs"], job["nSteps"], job["units"]
torch.set_num_threads(job["threads"])
torch.manual_seed(job["seed"])


class Tower(nn.Module):
    """The state is reset inside sequences, which nn.LSTM cannot do, so this steps a cell."""

    def __init__(self, outputs):
        super().__init__()
        self.cell = nn.LSTMCell(2, units)
        self.head = nn.Sequential(nn.Linear(units, units), nn.ReLU(), nn.Linear(units, outputs))

    def forward(self, observations, goes_on, h, c):
        outputs = []
        for x, keep in zip(observations, goes_on):
            h, c = self.cell(x, (h * keep, c * keep))
            outputs.append(h)
        return self.head(torch.cat(outputs))


actor, critic = Tower(2), Tower(1)
parameters = [*actor.parameters(), *critic.parameters()]
optimizer = torch.optim.Adam(parameters, 1e-3, eps=1e-5, fused=True)

rows = steps * envs
inputs = torch.randn(steps, envs, 2), (torch.rand(steps, envs, 1) > 0.02).float(), *torch.randn(2, envs, units)
actions, old_log_probs = torch.randint(2, (rows,)), torch.full((rows,), 0.5).log()
raw_advantages, returns = torch.randn(2, rows)


def update():
    advantages = (raw_advantages - raw_advantages.mean()) / (raw_advantages.std() + 1e-8)
    policy = torch.distributions.Categorical(logits=actor(*inputs), validate_args=False)
    ratio = (policy.log_prob(actions) - old_log_probs).exp()
    policy_loss = -torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages).mean()
    value_loss = (critic(*inputs).flatten() - returns).square().mean()
    optimizer.zero_grad()
    (policy_loss + 0.5 * value_loss - 0.0 * policy.entropy().mean()).backward()
    nn.utils.clip_grad_norm_(parameters, 0.5)
    optimizer.step()


# Its pace is steady after the first few, so a tenth of our number of updates shows it.
count = max(20, job["rollouts"] * job["nEpochs"] // 10)
for _ in range(5):
    update()
start = time.perf_counter()
for _ in range(count):
    update()
print(json.dumps({"updatesPerSecond": count / (time.perf_counter() - start)}))
