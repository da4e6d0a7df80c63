import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import tseslint from "typescript-eslint";

/** A folder imports only from the rows before its own. docs/architecture.md explains them. */
const LAYERS = [
  ["core"],
  ["host", "runtime"],
  ["vec-env", "compiler"],
  ["policies", "callbacks"],
  ["lib"],
];
/** These are built on the layers, and may use each other. */
const FEATURES = ["auto", "cli", "distributed", "interop", "trading", "tuning", "viewing"];
const FOLDERS = [...LAYERS.flat(), ...FEATURES, "entries"];
const SOURCE = FOLDERS.map((folder) => `${folder}/**/*.ts`);

/** What is a server or a command by nature. All else reaches Node through host/. */
const USES_NODE = [
  "host/**",
  "cli/**",
  "distributed/**",
  "**/*-entry.ts",
  "viewing/page-server.ts",
];
const THROUGH_HOST = "Take it from host/platform.js, or from host/node.js if only Node has it.";

const noFolders = (folders, message) => ({
  regex: `^((\\.\\./)+(${folders.join("|")})/|steady-rl)`,
  message,
});
const noPackages = { regex: "^[^.]", message: "This layer has no dependencies." };
const tensorFlowOnce = { regex: "^@tensorflow/", message: "Import tf from compiler/tf.js." };
const asAUser = {
  regex: `^(\\.\\./)+(${FOLDERS.join("|")}|build|dist|test)/`,
  message: 'An example imports "steady-rl", as a user does.',
};

const onlyToolkit = {
  regex: "^(?!\\./|(\\.\\./)+toolkit\\.js$)",
  message: "An algorithm uses only what a user can use. Import it from toolkit.js.",
};
const publicModels = {
  regex: "^(\\.\\./)+(lib/(?!index\\.js$)|policies/)",
  message: "This is built on the models' public names. Import them from lib/index.js.",
};

/** What a folder may not import, beyond the later layers. */
const LIMITS = {
  core: [noPackages],
  runtime: [noPackages],
  callbacks: [noFolders(["compiler"], "Callbacks load without TF.js.")],
  ...Object.fromEntries(
    ["auto", "cli", "interop", "trading", "tuning", "viewing"].map((name) => [
      name,
      [publicModels],
    ]),
  ),
};

function importsOf(folder) {
  const row = LAYERS.findIndex((folders) => folders.includes(folder));
  const above = row < 0 ? [] : [...LAYERS.slice(row).flat(), ...FEATURES];
  const barred = [...above, "entries"].filter((other) => other !== folder);
  const direction = noFolders(barred, `${folder}/ imports only from the layers beneath it.`);
  const patterns = [direction, tensorFlowOnce, ...(LIMITS[folder] ?? [])];
  return {
    files: [`${folder}/**/*.ts`],
    rules: { "no-restricted-imports": ["error", { patterns }] },
  };
}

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
  {
    rules: {
      "@typescript-eslint/no-unused-vars": [
        "error",
        { argsIgnorePattern: "^_", varsIgnorePattern: "^_+$" },
      ],
    },
  },
  FOLDERS.map(importsOf),
  {
    files: ["lib/algorithms/**/*.ts"],
    ignores: ["lib/algorithms/index.ts"],
    rules: { "no-restricted-imports": ["error", { patterns: [onlyToolkit] }] },
  },
  {
    files: SOURCE,
    ignores: USES_NODE,
    rules: {
      "no-restricted-syntax": [
        "error",
        { selector: "Literal.source[value=/^node:/]", message: THROUGH_HOST },
      ],
      "no-restricted-globals": [
        "error",
        ...["process", "Buffer", "setImmediate", "global"].map((name) => ({
          name,
          message: THROUGH_HOST,
        })),
      ],
    },
  },
);
