// The manual's JavaScript and TypeScript is type-checked and run against the built package.
import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { basename, join, sep } from "node:path";
import { promisify } from "node:util";
import ts from "typescript";
import { afterAll, beforeAll, describe, test, vi } from "vitest";
import { scriptsOf, writeProgram } from "./manual/page-program.js";
import { PAGES, ROOT } from "./manual/pages.js";

const WITH_CODE = PAGES.filter((page) => scriptsOf(page).length > 0);

const OPTIONS = {
  target: ts.ScriptTarget.ES2023,
  module: ts.ModuleKind.NodeNext,
  types: ["node"],
  strict: true,
  noUncheckedIndexedAccess: true,
  verbatimModuleSyntax: true,
  allowJs: true,
  checkJs: true,
};
/** Plain JavaScript has no annotations, so its parameters are implicitly `any`. */
const IMPLICIT_ANY = [7006, 7031];

vi.setConfig({ maxConcurrency: availableParallelism() });

let scratch, program;
const folderOf = (page) => join(scratch, basename(page, ".md"));

beforeAll(() => {
  // Inside the package, "steady-rl" resolves through its exports, as it does for a user.
  mkdirSync(join(ROOT, ".cache"), { recursive: true });
  scratch = mkdtempSync(join(ROOT, ".cache", "manual-"));
  const files = WITH_CODE.flatMap((page) => writeProgram(page, folderOf(page)));
  program = ts.createProgram(files, OPTIONS);
});
afterAll(() => rmSync(scratch, { recursive: true }));

const sourcesOf = (page) =>
  program
    .getSourceFiles()
    .filter(({ fileName }) => join(fileName).startsWith(folderOf(page) + sep));

function describeError({ file, start, messageText }) {
  const { line } = file.getLineAndCharacterOfPosition(start);
  return `${basename(file.fileName)}:${line + 1} ${ts.flattenDiagnosticMessageText(messageText, "\n")}`;
}

describe.concurrent.each(WITH_CODE)("%s", (page) => {
  test("type-checks", ({ expect }) => {
    const errors = sourcesOf(page)
      .flatMap((file) => [
        ...program.getSyntacticDiagnostics(file),
        ...program.getSemanticDiagnostics(file),
      ])
      .filter(({ file, code }) => !(file.fileName.endsWith(".js") && IMPLICIT_ANY.includes(code)));
    expect(errors.map(describeError)).toEqual([]);
  });

  test("runs", async ({ expect, signal }) => {
    for (const file of sourcesOf(page)) if (file.fileName.endsWith(".ts")) program.emit(file);
    const run = promisify(execFile)(process.execPath, ["main.js"], { cwd: folderOf(page), signal });
    const { stdout, stderr } = await run;
    expect(stdout).not.toMatch(/\b(NaN|undefined)\b|\[object /);
    expect(stderr).not.toMatch(/warn|error/i);
  });
});
