import fc from "fast-check";
import { Random } from "../../core/random.js";
import { tf } from "../../compiler/tf.js";
import { noise } from "./engines.js";

const LENGTHS = [1, 1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 33];
const MAX_SIZE = 6000;

const pick = (random, items) => items[random.integer(items.length)];
const anyAxis = (random, x) => random.integer(x.rank);
const weights = (random, shape) => tf.tensor(noise(shape, random.bits()).data, shape);

/** Cuts or repeats `y` to the shape of `x`, with some axes left to broadcast. */
function fit(random, y, x) {
  const shape = x.shape.map((length) => (random.integer(4) === 0 ? 1 : length));
  const size = tf.util.sizeFromShape(shape);
  const flat = y.flatten();
  const long = size > y.size ? tf.concat(Array(Math.ceil(size / y.size)).fill(flat)) : flat;
  return long.slice(0, size).reshape(shape);
}

/** Each takes two earlier tensors. All are smooth or have no ties, so that rounding decides nothing. */
const OPERATIONS = {
  unary: (r, x) => pick(r, [tf.tanh, tf.sigmoid, tf.neg, tf.softplus, tf.elu, tf.sin])(x),
  squash: (r, x) => pick(r, [tf.log, tf.sqrt, tf.rsqrt, tf.reciprocal])(x.square().add(1)),
  exp: (r, x) => x.tanh().exp(),
  relu: (r, x) => x.add(weights(r, x.shape)).relu(),
  binary: (r, x, y) => pick(r, [tf.add, tf.sub, tf.mul])(x, fit(r, y, x)),
  same: (r, x, y) => x.mul(x.tanh()).add(y.size === x.size ? y.reshape(x.shape) : 1),
  divide: (r, x, y) => x.div(fit(r, y, x).square().add(1)),
  extreme: (r, x, y) =>
    pick(r, [tf.maximum, tf.minimum])(
      x.add(weights(r, x.shape)),
      fit(r, y, x).broadcastTo(x.shape),
    ),
  where: (r, x) => tf.where(weights(r, x.shape).greater(0), x, x.tanh()),
  reduce(r, x) {
    const axes = [...x.shape.keys()].filter(() => r.integer(2));
    const reduced = pick(r, [tf.sum, tf.mean])(x, axes.length > 0 ? axes : [0], r.integer(2) === 0);
    return reduced.rank === 0 ? reduced.reshape([1]) : reduced;
  },
  max: (r, x) => pick(r, [tf.max, tf.min])(x.add(weights(r, x.shape)), x.rank - 1, true),
  softmax: (r, x) => pick(r, [tf.softmax, tf.logSoftmax])(x),
  transpose(r, x) {
    const axes = [...x.shape.keys()];
    r.shuffle(axes);
    return x.transpose(axes);
  },
  reshape: (r, x) => x.reshape(pick(r, [[-1], [x.shape.at(-1), -1], [-1, x.shape[0]], [1, -1, 1]])),
  reverse: (r, x) => x.reverse(anyAxis(r, x)),
  slice(r, x) {
    const begin = x.shape.map((length) => r.integer(Math.ceil(length / 2)));
    return x.slice(
      begin,
      begin.map((start, axis) => 1 + r.integer(x.shape[axis] - start)),
    );
  },
  concat: (r, x, y) => tf.concat([x, fit(r, y, x).broadcastTo(x.shape), x.tanh()], anyAxis(r, x)),
  flatConcat: (r, x, y) => tf.concat([x.flatten(), y.flatten(), x.flatten()]),
  pad: (r, x) =>
    x.pad(
      x.shape.map(() => [r.integer(3), r.integer(2)]),
      0.5,
    ),
  gather(r, x) {
    const axis = anyAxis(r, x);
    const indices = Array.from({ length: pick(r, LENGTHS) }, () => r.integer(x.shape[axis]));
    return tf.gather(x, tf.tensor1d(indices, "int32"), axis);
  },
  product(r, x, y) {
    const a = x.reshape([-1, x.shape.at(-1)]);
    const [transposeA, transposeB] = [r.integer(2) === 0, r.integer(2) === 0];
    const shape = [a.shape[transposeA ? 0 : 1], pick(r, LENGTHS)];
    if (transposeB) shape.reverse();
    const b = fit(r, y, { shape }).mul(weights(r, shape));
    return tf.matMul(a, b, transposeA, transposeB).div(Math.sqrt(a.size)).tanh();
  },
};

const shapes = fc.array(fc.constantFrom(...LENGTHS), { minLength: 1, maxLength: 3 });
const step = fc.record({
  operation: fc.constantFrom(...Object.keys(OPERATIONS)),
  x: fc.nat(2),
  y: fc.nat(6),
  seed: fc.nat(),
  isOutput: fc.constantFrom(false, false, false, true),
});

function build(steps) {
  return (...inputs) => {
    const tensors = [...inputs];
    const recent = (back) => tensors.at(-1 - (back % tensors.length));
    const outputs = [];
    for (const { operation, x, y, seed, isOutput } of steps) {
      const result = OPERATIONS[operation](new Random(seed), recent(x), recent(y));
      if (result.size <= MAX_SIZE) tensors.push(result);
      if (isOutput) outputs.push(recent(0));
    }
    return [...outputs, recent(0)];
  };
}

/** Random inputs, and a function of them that is made of random operations. */
export const randomPrograms = fc
  .tuple(
    fc.array(shapes, { minLength: 1, maxLength: 3 }),
    fc.array(step, { minLength: 1, maxLength: 14, size: "max" }),
  )
  .map(([inputShapes, steps]) => {
    const small = inputShapes.map((shape) =>
      tf.util.sizeFromShape(shape) > MAX_SIZE ? shape.slice(1) : shape,
    );
    return { inputs: small.map((shape, i) => noise(shape, i)), steps, forward: build(steps) };
  });
