import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { tf } from "../../compiler/tf.js";

test("tensors have the methods and gradients that they have in the whole of TF.js", () => {
  const describe = (tf) => ({
    methods: Object.keys(tf.Tensor.prototype).filter((name) => name !== "constructor"),
    gradients: Object.values(tf).filter((name) => typeof name === "string" && tf.getGradient(name)),
    resized: tf.tensor3d([1, 3], [1, 2, 1]).resizeBilinear([1, 4]).flatten().arraySync(),
  });
  const [ours, whole] = ["#tensorflow", "@tensorflow/tfjs"].map((name) => {
    const program = `JSON.stringify((${describe})(require("${name}")))`;
    return JSON.parse(`${execFileSync(process.execPath, ["-p", program], { stdio: "pipe" })}`);
  });
  expect(ours).toEqual(whole);
  expect(whole.methods).toContain("matMul");
  expect(whole.gradients).toContain("BatchMatMul");
  expect(describe(tf).resized).toEqual([1, 2, 3, 3]);
});
