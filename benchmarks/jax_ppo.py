"""PPO on CartPole with the envs, the rollout and the updates in one compiled JAX loop.

python jax_ppo.py JOB_AS_JSON. The maths is SB3's, and the time includes compiling.
"""

import json
import sys
import time

import jax
import jax.numpy as jnp

job = json.loads(sys.argv[1])
N_ENVS = job["workload"]["nEnvs"]
N_STEPS, BATCH, EPOCHS = (job["workload"]["options"][key] for key in ("nSteps", "batchSize", "nEpochs"))
ROLLOUT = N_ENVS * N_STEPS
UPDATES = -(-job["workload"]["timesteps"] // ROLLOUT)
GAMMA, LAMBDA, CLIP, RATE, MAX_NORM = 0.99, 0.95, 0.2, 3e-4, 0.5


def new_states(key):
    return jax.random.uniform(key, (N_ENVS, 4), minval=-0.05, maxval=0.05)


def push_carts(states, actions):
    _, speed, angle, spin = states.T
    sin, cos = jnp.sin(angle), jnp.cos(angle)
    push = (jnp.where(actions == 1, 10.0, -10.0) + 0.05 * spin**2 * sin) / 1.1
    spin_rate = (9.8 * sin - cos * push) / (0.5 * (4 / 3 - 0.1 * cos**2 / 1.1))
    moved = states + 0.02 * jnp.stack([speed, push - 0.05 * spin_rate * cos / 1.1, spin, spin_rate], 1)
    return moved, (jnp.abs(moved[:, 0]) > 2.4) | (jnp.abs(moved[:, 2]) > jnp.pi / 15)


def new_network(key, outputs, gain):
    layers = [(4, 64, 2**0.5), (64, 64, 2**0.5), (64, outputs, gain)]
    return [
        (jax.nn.initializers.orthogonal(scale)(layer_key, (rows, columns)), jnp.zeros(columns))
        for layer_key, (rows, columns, scale) in zip(jax.random.split(key, 3), layers)
    ]


def forward(network, x):
    for weight, bias in network[:-1]:
        x = jnp.tanh(x @ weight + bias)
    return x @ network[-1][0] + network[-1][1]


def values_of(params, states):
    return forward(params["critic"], states)[:, 0]


def log_probs_of(logits, actions):
    return (jax.nn.log_softmax(logits) * jax.nn.one_hot(actions, 2)).sum(1)


def collect(params, envs, key):
    def step(envs, key):
        states, ages = envs
        action_key, reset_key = jax.random.split(key)
        logits = forward(params["actor"], states)
        actions = jax.random.categorical(action_key, logits)
        moved, fell = push_carts(states, actions)
        timed_out = (ages == 499) & ~fell
        beyond = jax.lax.cond(timed_out.any(), lambda: values_of(params, moved), lambda: jnp.zeros(N_ENVS))
        done = fell | timed_out
        row = (states, actions, log_probs_of(logits, actions), values_of(params, states))
        envs = (jnp.where(done[:, None], new_states(reset_key), moved), jnp.where(done, 0, ages + 1))
        return envs, (*row, 1 + GAMMA * beyond * timed_out, done, done * (ages + 1))

    envs, (states, actions, log_probs, values, rewards, dones, lengths) = jax.lax.scan(
        step, envs, jax.random.split(key, N_STEPS)
    )

    def look_back(later, row):
        (advantage, next_value), (value, reward, done) = later, row
        discount = GAMMA * ~done
        advantage = reward + discount * (next_value + LAMBDA * advantage) - value
        return (advantage, value), advantage

    last = (jnp.zeros(N_ENVS), values_of(params, envs[0]))
    _, advantages = jax.lax.scan(look_back, last, (values, rewards, dones), reverse=True)
    columns = (states, actions, log_probs, advantages, advantages + values)
    return envs, [x.reshape(ROLLOUT, *x.shape[2:]) for x in columns], (lengths.sum(), dones.sum())


def loss(params, states, actions, old_log_probs, advantages, returns):
    advantages = (advantages - advantages.mean()) / (advantages.std(ddof=1) + 1e-8)
    ratio = jnp.exp(log_probs_of(forward(params["actor"], states), actions) - old_log_probs)
    gain = jnp.minimum(ratio * advantages, ratio.clip(1 - CLIP, 1 + CLIP) * advantages)
    return 0.5 * ((values_of(params, states) - returns) ** 2).mean() - gain.mean()


def descend(learner, batch):
    params, mean, square, count = learner
    grads = jax.grad(loss)(params, *batch)
    norm = jnp.sqrt(sum((g**2).sum() for g in jax.tree.leaves(grads)))
    grads = jax.tree.map(lambda g: g * jnp.minimum(1, MAX_NORM / (norm + 1e-6)), grads)
    mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, grads)
    square = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g**2, square, grads)
    count += 1

    def move(p, m, v):
        return p - RATE * m / (1 - 0.9**count) / (jnp.sqrt(v / (1 - 0.999**count)) + 1e-5)

    return (jax.tree.map(move, params, mean, square), mean, square, count), None


def update(carry, key):
    learner, envs = carry
    collect_key, shuffle_key = jax.random.split(key)
    envs, rollout, episodes = collect(learner[0], envs, collect_key)

    def epoch(learner, key):
        order = jax.random.permutation(key, ROLLOUT).reshape(-1, BATCH)
        return jax.lax.scan(descend, learner, [column[order] for column in rollout])

    learner, _ = jax.lax.scan(epoch, learner, jax.random.split(shuffle_key, EPOCHS))
    return (learner, envs), episodes


@jax.jit
def train(key):
    actor_key, critic_key, env_key, key = jax.random.split(key, 4)
    params = {"actor": new_network(actor_key, 2, 0.01), "critic": new_network(critic_key, 1, 1.0)}
    zeros = jax.tree.map(jnp.zeros_like, params)
    start = ((params, zeros, zeros, 0.0), (new_states(env_key), jnp.zeros(N_ENVS, int)))
    _, (steps, episodes) = jax.lax.scan(update, start, jax.random.split(key, UPDATES))
    recent = max(1, UPDATES // 10)
    return steps[-recent:].sum() / episodes[-recent:].sum()


key = jax.random.key(job["seed"])
started = time.perf_counter()
reward = float(train(key))
print(json.dumps({"stepsPerSecond": UPDATES * ROLLOUT / (time.perf_counter() - started), "meanReward": reward}))
