import { join } from "node:path";
import { createRequire } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { evaluatePolicy, loadModel } from "steady-rl";
import { expect, test } from "vitest";
import { pageOpener, serve } from "../../support/pages.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const open = pageOpener();
const EXAMPLE = fileURLToPath(new URL("../../../examples/playground.ts", import.meta.url));

test("the playground trains, pauses, and gives a model that plays in Node", async () => {
  const folder = temporaryFolder();
  const { url } = await serve(folder, EXAMPLE, [
    "--import",
    pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href,
  ]);
  const { page, errors } = await open(url);
  const steps = async () =>
    parseInt((await page.locator("#status").textContent()).replaceAll(",", ""));
  const press = (name) => page.getByRole("button", { name, exact: true }).click();
  await page.getByText("0 steps").waitFor();
  await page.getByLabel("Env").selectOption("Pendulum-v1");
  await page.getByLabel("Algorithm").selectOption("SAC");
  await press("Train");
  await expect.poll(steps, { timeout: 60_000 }).toBeGreaterThan(200);

  await page.getByLabel("Env").selectOption("CartPole-v1");
  await page.getByText(/^0 steps/).waitFor();
  await press("Train");
  await page.getByText("mean reward").waitFor();
  await press("Pause");
  await page.getByRole("button", { name: "Train", exact: true }).waitFor();
  const paused = await steps();
  await page.waitForTimeout(300);
  expect(await steps()).toBe(paused);

  await page.getByLabel("Pace").selectOption("Full speed");
  await press("Train");
  await page.getByText("Trained").waitFor();
  expect(await page.locator("polyline").evaluate(({ points }) => points.length)).toBeGreaterThan(
    100,
  );
  const [download] = await Promise.all([page.waitForEvent("download"), press("Download model")]);
  await download.saveAs(join(folder, "model.zip"));
  const model = await loadModel(join(folder, "model.zip"));
  // Random play scores 22.
  expect((await evaluatePolicy(model, "CartPole-v1")).meanReward).toBeGreaterThan(200);
  expect(errors).toEqual([]);
});
