"""Record gradient steps of IQL, of TD3+BC and of an anchored actor as JSON, from their equations in PyTorch.

Usage: make_offline_reference.py OUT_DIR SEED
"""

import json
import sys
from pathlib import Path

import torch
from torch.nn.functional import linear, log_softmax

ROWS, OBSERVATIONS, HIDDEN, STEPS = 8, 3, 4, 4
GAMMA, TAU, RATE = 0.9, 0.1, 0.01
LOW, HIGH = torch.tensor([-1.0, 0.0]), torch.tensor([3.0, 10.0])
CRITICS = ["critic.qf0", "critic.qf1"]


class Agent:
    """Perceptrons under steady-rl's names, with an Adam for each network and a batch of transitions."""

    def __init__(self, choices, perceptrons, extra={}, value_offset=0):
        self.weights = {name: torch.randn(size) / 3 for name, size in extra.items()}
        self.layers = {}
        for name, (inputs, outputs, *own_names) in perceptrons.items():
            self.layers[name] = own_names or [f"{name}.0", f"{name}.2"]
            for layer, shape in zip(self.layers[name], [(HIDDEN, inputs), (outputs, HIDDEN)]):
                self.weights[f"{layer}.weight"] = torch.randn(shape) / 2
                self.weights[f"{layer}.bias"] = torch.randn(shape[0]) / 4
            if name in CRITICS:
                self.weights[f"{name}.2.bias"] += value_offset
        self.optimizers = {}
        for network in {name.split(".")[0] for name in self.weights}:
            own = [x.requires_grad_() for x in self.owned_by(network).values()]
            self.optimizers[network] = torch.optim.Adam(own, RATE)
        self.targets = self.copy()
        self.now, self.next = torch.randn(2, ROWS, OBSERVATIONS)
        self.actions = torch.randint(choices, (ROWS,)) if choices else torch.rand(ROWS, 2) * 2 - 1
        self.rewards, self.ended = torch.randn(ROWS), torch.arange(ROWS) % 3 == 0
        self.record = dict(
            parameters=plain(self.weights),
            observations=self.now.tolist(),
            nextObservations=self.next.tolist(),
            actions=(self.actions if choices else LOW + (self.actions + 1) / 2 * (HIGH - LOW)).tolist(),
            rewards=self.rewards.tolist(),
            terminated=self.ended.tolist(),
            losses=[],
        )

    def owned_by(self, network):
        return {name: x for name, x in self.weights.items() if name.startswith(f"{network}.")}

    def copy(self):
        return {name: x.detach().clone() for name, x in self.weights.items()}

    def run(self, name, x, weights=None):
        weights = weights or self.weights
        first, last = [(weights[f"{layer}.weight"], weights[f"{layer}.bias"]) for layer in self.layers[name]]
        return linear(linear(x, *first).relu(), *last)

    def act(self, x, weights=None):
        return self.run("actor.mu", x, weights).tanh()

    def q(self, name, x, actions, weights=None):
        if actions.dim() == 1:
            return self.run(name, x, weights)[torch.arange(ROWS), actions]
        return self.run(name, torch.cat([x, actions], 1), weights)[:, 0]

    def descend(self, network, loss):
        self.optimizers[network].zero_grad()
        loss.backward()
        self.optimizers[network].step()
        return loss.item()

    def fit_critics(self, names, next_values):
        wanted = (self.rewards + GAMMA * ~self.ended * next_values).detach()
        errors = [(self.q(name, self.now, self.actions) - wanted).square().mean() for name in names]
        return self.descend("critic", sum(errors))

    def follow(self):
        self.targets = {name: torch.lerp(self.targets[name], x, TAU) for name, x in self.copy().items()}

    def finish(self):
        return dict(self.record, finalParameters=plain(self.weights))


def plain(weights):
    return {name: dict(shape=list(x.shape), data=x.flatten().tolist()) for name, x in weights.items()}


def iql(choices, standardizes, expectile=0.8, beta=4):
    if choices:
        actor = {"actor": (OBSERVATIONS, choices, "actor.latent_pi.0", "actor.action_net")}
    else:
        actor = {"actor.mu": (OBSERVATIONS, 2)}
    critics = {name: (OBSERVATIONS, choices) if choices else (OBSERVATIONS + 2, 1) for name in CRITICS}
    a = Agent(choices, {**actor, **critics, "value.vf": (OBSERVATIONS, 1)}, {} if choices else {"actor.log_std": 2})
    for _ in range(STEPS):
        logged = torch.minimum(*[a.q(name, a.now, a.actions, a.targets) for name in CRITICS])
        errors = logged - a.run("value.vf", a.now)[:, 0]
        value_loss = a.descend("value", (torch.where(errors > 0, expectile, 1 - expectile) * errors**2).mean())

        advantages = (logged - a.run("value.vf", a.now)[:, 0]).detach()
        if standardizes:
            advantages = (advantages - advantages.mean()) / advantages.std()
        if choices:
            log_probs = log_softmax(a.run("actor", a.now), 1)[torch.arange(ROWS), a.actions]
        else:
            normal = torch.distributions.Normal(a.act(a.now), a.weights["actor.log_std"].exp())
            log_probs = normal.log_prob(a.actions).sum(1)
        actor_loss = a.descend("actor", -((beta * advantages).exp().clamp(max=100) * log_probs).mean())

        critic_loss = a.fit_critics(CRITICS, a.run("value.vf", a.next)[:, 0])
        a.follow()
        a.record["losses"].append(dict(valueLoss=value_loss, actorLoss=actor_loss, criticLoss=critic_loss))
    return a.finish()


def deterministic_agent(critics, value_offset=0):
    return Agent(0, {"actor.mu": (OBSERVATIONS, 2), **{name: (OBSERVATIONS + 2, 1) for name in critics}}, {}, value_offset)


def td3_bc(alpha=2.5):
    """With a policy delay of 2, no noise on the targets, and values above the floor of 1."""
    a = deterministic_agent(CRITICS, value_offset=-4)
    for step in range(1, STEPS + 1):
        chosen = a.act(a.next, a.targets)
        losses = dict(criticLoss=a.fit_critics(CRITICS, torch.minimum(*[a.q(x, a.next, chosen, a.targets) for x in CRITICS])))
        if step % 2 == 0:
            actions = a.act(a.now)
            values = a.q(CRITICS[0], a.now, actions)
            weight = alpha / values.abs().mean().detach()
            losses["actorLoss"] = a.descend("actor", -weight * values.mean() + (actions - a.actions).square().mean())
            a.follow()
        a.record["losses"].append(losses)
    return a.finish()


def anchored(warmup=3, radius=0.02):
    """DDPG after it has learned from a dataset. In so few steps the anchor stays where it was dropped."""
    a = deterministic_agent(CRITICS[:1])
    anchor, own = a.copy(), list(a.owned_by("actor").values())
    for step in range(3 * STEPS):
        critic_loss = a.fit_critics(CRITICS[:1], a.q(CRITICS[0], a.next, a.act(a.next, a.targets), a.targets))
        loss = -a.q(CRITICS[0], a.now, a.act(a.now)).mean()
        distance = (a.act(a.now) - a.act(a.now, anchor)).square().mean()
        pushes, pulls = torch.autograd.grad(loss, own), torch.autograd.grad(distance, own)
        push, pull = [sum(x.square().sum() for x in each).sqrt() + 1e-10 for each in (pushes, pulls)]
        if step > warmup:
            pace = min(1, (step - warmup) / warmup)
            for x, forth, back in zip(own, pushes, pulls):
                x.grad = forth + back * min(10, distance.item() / (pace * radius) ** 2) * push / pull
            a.optimizers["actor"].param_groups[0]["lr"] = pace * RATE
            a.optimizers["actor"].step()
        a.follow()
        a.record["losses"].append(dict(criticLoss=critic_loss, actorLoss=loss.item()))
    return a.finish()


if __name__ == "__main__":
    torch.manual_seed(int(sys.argv[2]))
    cases = dict(iql=iql(0, False), iqlOfChoices=iql(3, True), td3Bc=td3_bc(), anchored=anchored())
    rounded = json.loads(json.dumps(cases), parse_float=lambda text: float(f"{float(text):.9g}"))
    (Path(sys.argv[1]) / "offline.json").write_text(json.dumps(rounded, separators=(",", ":")) + "\n")
