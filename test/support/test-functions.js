// Standard functions for comparing optimisers. Each has its least value at 0.
const sum = (values) => values.reduce((a, b) => a + b, 0);
const { PI, cos, exp, sqrt } = Math;

const box = (...ranges) =>
  Object.fromEntries(ranges.map(([low, high], i) => [`x${i}`, { type: "float", low, high }]));
const cube = (size, low, high) => box(...Array(size).fill([low, high]));

export const TEST_FUNCTIONS = {
  Branin: {
    space: box([-5, 10], [0, 15]),
    at: ([x, y]) =>
      (y - (5.1 * x * x) / (4 * PI * PI) + (5 * x) / PI - 6) ** 2 +
      10 * (1 - 1 / (8 * PI)) * cos(x) +
      10 -
      5 / (4 * PI),
  },
  "Rosenbrock, 4 dimensions": {
    space: cube(4, -2, 2),
    at: (xs) => sum(xs.slice(1).map((x, i) => 100 * (x - xs[i] ** 2) ** 2 + (1 - xs[i]) ** 2)),
  },
  "Ackley, 5 dimensions": {
    space: cube(5, -15, 30),
    at: (xs) =>
      20 +
      Math.E -
      20 * exp(-0.2 * sqrt(sum(xs.map((x) => x * x)) / 5)) -
      exp(sum(xs.map((x) => cos(2 * PI * x))) / 5),
  },
  "Styblinski-Tang, 10 dimensions": {
    space: cube(10, -5, 5),
    at: (xs) => sum(xs.map((x) => (x ** 4 - 16 * x * x + 5 * x) / 2 + 39.16617)),
  },
  "Choices, an int and a log scale": {
    space: {
      ...Object.fromEntries(
        [0, 1, 2].map((i) => [`c${i}`, { type: "choice", values: [2, 0, 3, 1] }]),
      ),
      n: { type: "int", low: 1, high: 20 },
      rate: { type: "float", low: 1e-6, high: 1, log: true },
    },
    at: ([a, b, c, n, rate]) => a + b + c + Math.abs(n - 4) / 4 + Math.abs(Math.log10(rate) + 4),
  },
};

/** The least value that a search finds, for each of 20 seeds. */
export async function leastValues(tune, { space, at }, sampler, nTrials) {
  const objective = ({ params }) => at(Object.values(params));
  const values = [];
  for (let seed = 0; seed < 20; seed++) {
    const { best } = await tune({
      space,
      objective,
      sampler,
      nTrials,
      seed,
      direction: "minimize",
    });
    values.push(best.value);
  }
  return values;
}
