import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, readdirSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { createRequire } from "node:module";
import { promisify } from "node:util";
import { describe, test, vi } from "vitest";

const FOLDER = fileURLToPath(new URL("../../examples/", import.meta.url));
const TSX = pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href;
const PROGRAMS = readdirSync(FOLDER).filter((file) => /\.[jt]s$/.test(file));

vi.setConfig({ maxConcurrency: availableParallelism() });

describe.concurrent.each(PROGRAMS)("%s", (program) => {
  test("is listed in the README", ({ expect }) => {
    expect(readFileSync(join(FOLDER, "README.md"), "utf8")).toContain(`](${program})`);
  });

  test("runs with --quick", async ({ expect, signal, onTestFinished }) => {
    const cwd = mkdtempSync(join(tmpdir(), "steady-rl-example-"));
    onTestFinished(() => rmSync(cwd, { recursive: true }));
    const loader = program.endsWith(".ts") ? ["--import", TSX] : [];
    const { stdout, stderr } = await promisify(execFile)(
      process.execPath,
      [...loader, join(FOLDER, program), "--quick"],
      { cwd, signal },
    );
    expect(stdout).toMatch(/\d/);
    expect(stdout).not.toMatch(/\b(NaN|undefined)\b|\[object /);
    expect(stderr).not.toMatch(/warn|error/i);
    expect(readdirSync(cwd).filter((name) => name !== "runs")).toEqual([]);
  });
});
