// Joins the modules that tsc writes to build/ into the few of dist/, which Node loads in a third of the time.
import { chmodSync, readFileSync, readdirSync } from "node:fs";
import { isAbsolute } from "node:path";
import { build } from "rolldown";
import { buildPage } from "./build-page.js";
import { buildWeb } from "./build-web.js";
import { ON_DEMAND, WHOLE, onDemand } from "./on-demand.js";
import { bundleTensorFlow, copyTensorFlowTypes } from "./tensorflow.js";

const PUBLIC = ["entries/index", "vec-env/index", "runtime/index", "cli/main"];

/** The files that a process or a thread is started on. The source names each as "#dist/….js". */
const STARTED = readdirSync("build", { recursive: true })
  .filter((file) => file.endsWith(".js"))
  .flatMap((file) => [...readFileSync(`build/${file}`, "utf8").matchAll(/"#dist\/(.+?)\.js"/g)])
  .map(([, name]) => name);

await build({
  input: Object.fromEntries(
    [...PUBLIC, ...STARTED, ...ON_DEMAND, ...Object.keys(WHOLE)].map((name) => [
      name,
      `build/${name}.js`,
    ]),
  ),
  platform: "node",
  external: (id) => !/^(\.|build\/)/.test(id) && !isAbsolute(id),
  plugins: [onDemand],
  output: {
    dir: "dist",
    cleanDir: true,
    chunkFileNames: "parts/[name].js",
    // Messages and saved wrappers use the names of classes.
    keepNames: true,
  },
});
// npm does this only as it links the command, and the file is new after each build.
chmodSync("dist/cli/main.js", 0o755);

// Not side by side with the build above, which empties dist/.
await buildWeb(["entries/index.js", "vec-env/index.js"]);
await buildPage();
await bundleTensorFlow();
copyTensorFlowTypes();
await build({
  input: "build/runtime/index.js",
  transform: { target: "es2022" },
  output: { file: "dist/steady-rl-runtime.js", minify: true },
});
