// Makes the files through which Node and TypeScript reach TF.js.
import { copyFileSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { build } from "rolldown";

const [CORE, LAYERS] = ["@tensorflow/tfjs-core", "@tensorflow/tfjs-layers"];
const RESIZING = `import { image } from "${CORE}";
export const { resizeBilinear, resizeNearestNeighbor } = image;`;

/**
 * TF.js has its chained operations, such as x.add(y), only as modules for a bundler. Here they are
 * pointed at its package for Node, whose layers bring the gradients along.
 */
export function bundleTensorFlow() {
  return build({
    input: "build/compiler/tensorflow.js",
    platform: "node",
    external: /^@tensorflow\/[^/]+$/,
    plugins: {
      name: "chained-operations",
      resolveId(id) {
        if (id.includes("register_all_gradients")) return { id: LAYERS, external: true };
        if (id.startsWith("../../ops/image/")) return "resizing";
        return id.startsWith("../../ops/") ? { id: CORE, external: true } : null;
      },
      load: (id) => (id === "resizing" ? RESIZING : null),
    },
    output: { file: "dist/tensorflow.cjs", format: "cjs" },
  });
}

/**
 * TF.js's declarations fail `strict`, and clash with the DOM's over WebGPU. So ours use a copy that
 * is not checked. It keeps the packages' names and versions, by which TypeScript takes it and a
 * user's own TF.js to be the same.
 */
export function copyTensorFlowTypes() {
  for (const name of [CORE, LAYERS]) {
    const [from, to] = [`node_modules/${name}`, `dist/types/node_modules/${name}`];
    for (const file of readdirSync(`${from}/dist`, { recursive: true })) {
      if (!/(?<!_test)\.d\.ts$/.test(file)) continue;
      const text = readFileSync(`${from}/dist/${file}`, "utf8");
      mkdirSync(dirname(`${to}/dist/${file}`), { recursive: true });
      writeFileSync(
        `${to}/dist/${file}`,
        `// @ts-nocheck\n${text.replace(/^\/\/\/ <reference types=.*/gm, "")}`,
      );
    }
    const manifest = JSON.parse(readFileSync(`${from}/package.json`, "utf8"));
    const { version, peerDependencies, types, license } = manifest;
    const identity = { name, version, peerDependencies, types, license };
    writeFileSync(`${to}/package.json`, JSON.stringify(identity));
  }
  copyFileSync("build/compiler/tensorflow-core.d.ts", "dist/types/tensorflow-core.d.ts");
  // The backend's declarations would bring in the originals.
  const whole = readFileSync("build/compiler/tensorflow.d.ts", "utf8");
  writeFileSync("dist/types/tensorflow.d.ts", whole.replace(/^import ".*backend-cpu";/m, ""));
  writeFileSync(
    "build/compiler/tf.d.ts",
    `export * as tf from "../../dist/types/tensorflow.js";\n`,
  );
}
