"""Prints what Stable-Baselines3's gSDE computes on random inputs, for each mix of its options."""

import itertools
import json

import torch
from stable_baselines3.common.distributions import StateDependentNoiseDistribution

ROWS, FEATURES, ACTIONS = 5, 4, 3


def packed(tensor):
    return {"shape": list(tensor.shape), "data": tensor.flatten().tolist()}


def case(full_std, use_expln, squash_output, learn_features):
    sde = StateDependentNoiseDistribution(ACTIONS, full_std, use_expln, squash_output, learn_features)
    _, log_std = sde.proba_distribution_net(FEATURES)
    with torch.no_grad():
        log_std.normal_(0, 0.5)
        log_std[0] = 0
    mean = (0.3 * torch.randn(ROWS, ACTIONS)).requires_grad_()
    features = (0.3 * torch.randn(ROWS, FEATURES)).requires_grad_()
    sde.sample_weights(log_std, ROWS)
    sde.proba_distribution(mean, log_std, features)
    actions = sde.sample().detach()
    log_prob = sde.log_prob(actions)
    entropy = -log_prob if squash_output else sde.entropy()
    gradients = torch.autograd.grad((log_prob + 2 * entropy).sum(), [mean, features, log_std], materialize_grads=True)
    noise = (sde.exploration_matrices / sde.get_std(log_std)).reshape(ROWS, -1)
    return {
        "options": {"fullStd": full_std, "useExpln": use_expln, "squashOutput": squash_output, "learnFeatures": learn_features},
        "inputs": [packed(x) for x in (mean, features, log_std, noise, actions)],
        "expected": [packed(x) for x in (actions, sde.mode(), log_prob, entropy, *gradients)],
    }


torch.manual_seed(0)
print(json.dumps([case(*flags) for flags in itertools.product([False, True], repeat=4)]))
