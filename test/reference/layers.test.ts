import { describe, test } from "vitest";
import { withGradients } from "../../compiler/gradients.js";
import { recurrentCore } from "../../policies/cores/core.js";
import { layerNorm } from "../../policies/layer-norm.js";
import { conv2d } from "../../policies/layers.js";
import { split } from "../../policies/ops.js";
import { tf } from "../../compiler/tf.js";
import { runOnEngine } from "../support/engines.js";
import { ENGINES, expectNear, readReference } from "../support/reference.js";

const reference = readReference("layers");

/** `forward` takes and gives tensors by name, in PyTorch's layouts. */
async function expectMatch(engine, entry, forward) {
  const given = { ...entry.inputs, ...entry.parameters };
  const names = Object.keys(given);
  const outputNames = Object.keys(entry.outputs);
  const results = await runOnEngine(engine, Object.values(given), (...tensors) => {
    const { result, gradients } = withGradients(tensors, () => {
      const outputs = forward(Object.fromEntries(names.map((name, i) => [name, tensors[i]])));
      const terms = outputNames.map((name) => {
        const { shape, data } = entry.outputGradients[name];
        return outputs[name].reshape(shape).mul(tf.tensor(data, shape)).sum();
      });
      return { outputs, loss: tf.addN(terms) };
    });
    return [...outputNames.map((name) => result.outputs[name]), ...gradients];
  });
  const expected = { ...entry.outputs, ...entry.inputGradients, ...entry.parameterGradients };
  [...outputNames, ...names].forEach((what, i) =>
    expectNear(results[i], expected[what].data, { what }),
  );
}

describe.each(ENGINES)("%s matches PyTorch, with gradients", (engine) => {
  test.each(["lstm", "gru"])("%s, with resets inside its sequences", (kind) => {
    const entry = reference[kind];
    const { inputSize, hiddenSize } = entry;
    const core = recurrentCore("core", inputSize, { kind, hiddenSize, layers: 1 });
    return expectMatch(engine, entry, ({ x, h0, c0, ...parameters }) => {
      const weights = Object.entries(parameters).map(([name, value]) => [
        `core.${name}`,
        value.transpose(),
      ]);
      const { features, state } = core.apply(Object.fromEntries(weights), {
        features: x.reshape([-1, inputSize]),
        memory: {
          state: c0 ? tf.concat([h0, c0], 1) : h0,
          episodeStarts: tf.tensor1d(entry.episodeStarts.data),
        },
      });
      const [hFinal, cFinal] = split(state, core.stateSize / hiddenSize, 1);
      return { y: features, hFinal, cFinal };
    });
  });

  test("layer norm", () =>
    expectMatch(engine, reference.layerNorm, ({ x, weight, bias }) => ({
      y: layerNorm("norm", weight.size).apply({ "norm.weight": weight, "norm.bias": bias }, x),
    })));

  // The policies' own layer is square, so this is the operation that it, and any custom one, calls.
  test.each(["conv2d", "conv2dPadded"])("%s", (name) => {
    const { stride, padding } = reference[name].options;
    return expectMatch(engine, reference[name], ({ x, weight, bias }) => {
      const image = x.transpose([0, 2, 3, 1]).pad([0, ...padding, 0].map((side) => [side, side]));
      const y = tf.conv2d(image, weight.transpose([2, 3, 1, 0]), stride, "valid").add(bias);
      return { y: y.transpose([0, 3, 1, 2]) };
    });
  });

  test("the policies' convolution, read at the padded entry's strides", () => {
    const entry = reference.conv2dPadded;
    const [, channels, height, width] = entry.inputs.x.shape;
    const {
      out_channels: filters,
      kernel_size: [size],
      stride,
    } = entry.options;
    const layer = conv2d("conv", [height, width, channels], { filters, size, padding: "same" });
    const every = (step, length) => tf.range(0, length, step, "int32");
    return expectMatch(engine, entry, ({ x, weight, bias }) => {
      const weights = { "conv.weight": weight.transpose([2, 3, 1, 0]), "conv.bias": bias };
      const y = layer.apply(weights, x.transpose([0, 2, 3, 1])).transpose([0, 3, 1, 2]);
      return { y: y.gather(every(stride[0], height), 2).gather(every(stride[1], width), 3) };
    });
  });
});
