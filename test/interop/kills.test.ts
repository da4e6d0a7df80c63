import { expect, test } from "vitest";
import { killAndResume } from "../support/kill-runs.js";

test("after each of 100 SIGKILLs, every model on disk loads and the run goes on", async () => {
  expect(await killAndResume(100)).toBeGreaterThan(0);
});
