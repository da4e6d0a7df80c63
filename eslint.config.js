import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import tseslint from "typescript-eslint";

const SOURCE =
  "core host vec-env compiler policies callbacks lib runtime interop auto tuning distributed trading viewing cli entries"
    .split(" ")
    .map((dir) => `${dir}/**/*.ts`);

const DIRECTION =
  "Imports point leftwards only: core ← vec-env ← compiler ← policies, callbacks ← lib.";
const noFolders = (...folders) => ({
  regex: `^((\\.\\./)+(${folders.join("|")})/|steady-rl)`,
  message: DIRECTION,
});
const noTensorFlow = { regex: "^@tensorflow/", message: "This layer must load without TF.js." };
const tensorFlowOnce = { regex: "^@tensorflow/tfjs$", message: "Import tf from compiler/tf.js." };
const noPackages = { regex: "^[^.]", message: "core runs in browsers and has no dependencies." };
const asAUser = {
  regex: "^(\\.\\./)+(core|vec-env|compiler|policies|callbacks|lib|build|dist|test)/",
  message: 'An example imports "steady-rl", as a user does.',
};
const onlyCore = {
  regex: "^(?!\\./|\\.\\./core/)",
  message: "The runtime runs in browsers and imports only core.",
};
const layer = (folder, ...patterns) => ({
  files: [`${folder}/**/*.ts`],
  rules: { "no-restricted-imports": ["error", { patterns }] },
});

export default defineConfig(
  globalIgnores(["build/", "dist/", ".cache/", "runs/"]),
  js.configs.recommended,
  tseslint.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: SOURCE,
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-module-boundary-types": "error",
      // `async` without `await` turns a throw into a rejection, which callers rely on.
      "@typescript-eslint/require-await": "off",
      "no-console": "error",
    },
  },
  {
    files: ["examples/**/*.ts"],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "no-restricted-imports": ["error", { patterns: [asAUser] }],
    },
  },
  layer("core", noFolders("vec-env", "compiler", "policies", "callbacks", "lib"), noPackages),
  layer("vec-env", noFolders("compiler", "policies", "callbacks", "lib"), noTensorFlow),
  layer("compiler", noFolders("policies", "callbacks", "lib"), tensorFlowOnce),
  layer("policies", noFolders("callbacks", "lib"), tensorFlowOnce),
  layer("lib", tensorFlowOnce),
  layer("runtime", onlyCore),
  layer("callbacks", noFolders("compiler", "policies", "lib"), noTensorFlow),
);
