// Turns a page's blocks into modules. docs/contributing.md gives the rules that writers need.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import * as library from "steady-rl";
import ts from "typescript";
import { blocksOf } from "./pages.js";

const GIVEN = join(import.meta.dirname, "given");
const FILE_NAME = /^\/\/ ([\w-]+\.[jt]s)\n/;

export const scriptsOf = (page) =>
  blocksOf(page).filter(({ language }) => /^[jt]s$/.test(language));

/** Writes the page's modules to `folder`, and a main.ts that imports them in order. Returns their paths. */
export function writeProgram(page, folder) {
  const files = new Map();
  const homes = new Map(Object.keys(library).map((name) => [name, "steady-rl"]));
  const steps = [];

  const given = join(GIVEN, `${basename(page, ".md")}.ts`);
  if (existsSync(given)) {
    const code = readFileSync(given, "utf8");
    files.set("given.ts", code);
    for (const [, name] of code.matchAll(/"\.\/([\w-]+)\.js"/g)) {
      files.set(`${name}.ts`, readFileSync(join(GIVEN, `${name}.ts`), "utf8"));
    }
    for (const name of namesIn(code).exported) homes.set(name, "./given.js");
    steps.push("./given.js");
  }

  for (const { code, language, line, whyNotRun } of scriptsOf(page)) {
    const ownName = FILE_NAME.exec(code)?.[1];
    const file = ownName ?? `line-${line}.${language}`;
    const path = `./${file.replace(/ts$/, "js")}`;
    const { declared, used, imported, exported } = namesIn(code);
    const borrowed = (ownName ? [] : used)
      .filter((name) => homes.has(name) && !declared.includes(name) && !imported.includes(name))
      .filter((name) => imported.length === 0 || homes.get(name) !== "steady-rl");
    const imports = borrowed.map((name) => `import { ${name} } from "${homes.get(name)}";`);
    const lent = ownName || whyNotRun ? [] : declared.filter((name) => !exported.includes(name));
    // The padding gives errors the line numbers of the page.
    const padding = "\n".repeat(line - 1);
    files.set(file, `${imports.join("")}${padding}${withSmallBudgets(code)}export { ${lent} };`);
    for (const name of lent) homes.set(name, path);
    if (!whyNotRun) steps.push(path);
  }
  files.set("main.ts", steps.map((path) => `await import("${path}");\n`).join(""));

  mkdirSync(folder);
  for (const [file, text] of files) writeFileSync(join(folder, file), text);
  return [...files.keys()].map((file) => join(folder, file));
}

/** Intervals shrink with the budgets, so that callbacks still fire. */
function withSmallBudgets(code) {
  return code
    .replace(/\b\d+(_000)+\b/g, "128")
    .replace(/\bnTrials: \d+/g, "nTrials: 2")
    .replace(/(autoTrain\(.*seconds: )\d+/g, (_, before) => `${before}1`);
}

/** The names that code declares, imports and exports at its top level, and all that it mentions. */
function namesIn(code) {
  const source = ts.createSourceFile("block.ts", code, ts.ScriptTarget.Latest, true);
  const [declared, imported, exported] = [[], [], []];
  for (const statement of source.statements) {
    if (ts.isTypeAliasDeclaration(statement)) continue;
    if (ts.isImportDeclaration(statement)) imported.push(...identifiersIn(statement));
    const declarations = ts.isVariableStatement(statement)
      ? statement.declarationList.declarations
      : [statement];
    const names = declarations.flatMap(boundNames);
    declared.push(...names);
    if (statement.getText().startsWith("export")) exported.push(...names);
  }
  return { declared, imported, exported, used: [...new Set(identifiersIn(source))] };
}

function boundNames({ name }) {
  if (!name) return [];
  return ts.isIdentifier(name) ? [name.text] : name.elements.flatMap(boundNames);
}

function identifiersIn(node) {
  return ts.isIdentifier(node) ? [node.text] : node.getChildren().flatMap(identifiersIn);
}
