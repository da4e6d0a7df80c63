import { spawnSync } from "node:child_process";
import {
  chmodSync,
  lstatSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { writeAtomically } from "../../../host/files/atomic-write.js";
import { failWith } from "../../support/busy-files.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

test("a write that fails halfway leaves the older file and nothing else", async () => {
  const folder = temporaryFolder();
  writeFileSync(join(folder, "file"), "old");
  async function* half() {
    yield Buffer.from("ne");
    throw new Error("boom");
  }
  await expect(writeAtomically(join(folder, "file"), half)).rejects.toThrow("boom");
  expect(readdirSync(folder)).toEqual(["file"]);
  expect(readFileSync(join(folder, "file"), "utf8")).toBe("old");
});

test.each(["EPERM", "EBUSY", "EACCES"])(
  "a rename that fails with %s is tried again",
  async (code) => {
    const folder = temporaryFolder();
    failWith(code, "rename", /file$/, 3);
    await writeAtomically(join(folder, "file"), () => "new");
    expect(readdirSync(folder)).toEqual(["file"]);
    expect(readFileSync(join(folder, "file"), "utf8")).toBe("new");
  },
);

test("a finished file that never gets its name is kept under the one that the error gives", async () => {
  const path = join(temporaryFolder(), "model.zip");
  writeFileSync(path, "old");
  failWith("EPERM", "rename", /model\.zip$/);
  const { message } = await writeAtomically(path, () => "new").catch((error) => error);
  const kept = /The finished file is (.*model\.new-\w+\.zip)$/.exec(message)?.[1];
  expect([path, kept].map((file) => readFileSync(file, "utf8"))).toEqual(["old", "new"]);
});

test("of two writes to one path, the later call wins", async () => {
  const path = join(temporaryFolder(), "file");
  await Promise.all([
    writeAtomically(path, () => setTimeout(30, "first")),
    writeAtomically(path, () => "second"),
  ]);
  expect(readFileSync(path, "utf8")).toBe("second");
});

test("a link stays a link, and a private file private", async () => {
  const folder = temporaryFolder();
  const [file, link] = [join(folder, "file"), join(folder, "link")];
  writeFileSync(file, "old", { mode: 0o600 });
  symlinkSync(file, link);
  await writeAtomically(link, () => "new");
  expect(lstatSync(link).isSymbolicLink()).toBe(true);
  expect([readFileSync(file, "utf8"), statSync(file).mode & 0o777]).toEqual(["new", 0o600]);
});

test("a file that others may write stays so", async () => {
  const file = join(temporaryFolder(), "file");
  writeFileSync(file, "old");
  chmodSync(file, 0o666);
  await writeAtomically(file, () => "new");
  expect(statSync(file).mode & 0o777).toBe(0o666);
});

test("the temporary file of a killed process goes, and that of a running write stays", async () => {
  const folder = temporaryFolder();
  const module = new URL("../../../build/host/files/atomic-write.js", import.meta.url);
  const script = `import { writeAtomically } from "${module}";
    await writeAtomically("killed", async function* () { process.kill(process.pid, "SIGKILL"); });`;
  spawnSync(process.execPath, ["--input-type=module", "-e", script], { cwd: folder });
  expect(readdirSync(folder)).toEqual([expect.stringMatching(/\.tmp$/)]);

  await writeAtomically(join(folder, "outer"), async function* () {
    await writeAtomically(join(folder, "inner"), () => "");
    yield Buffer.from("");
  });
  expect(readdirSync(folder)).toEqual(["inner", "outer"]);
});
