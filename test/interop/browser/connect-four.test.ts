import { createRequire } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { pageOpener, serve } from "../../support/pages.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const open = pageOpener();
const TSX = pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href;
const EXAMPLE = fileURLToPath(new URL("../../../examples/connect-four.ts", import.meta.url));

test("the Connect Four page gives hints, takes a move back, and is played to its end", async () => {
  const { url } = await serve(temporaryFolder(), "--quick --serve", ["--import", TSX, EXAMPLE]);
  const { page, errors } = await open(url);
  const status = page.locator("#status");
  const stones = (colour) => page.locator(`.cell[data-stone="${colour}"]`).count();
  const playLeftmost = async () => {
    await page.locator('.column[aria-disabled="false"]').first().click();
    await status.filter({ hasNotText: "thinking" }).waitFor();
  };

  await page.getByText("Your move", { exact: true }).waitFor();
  await page.getByLabel("Hints").check();
  expect(await page.locator(".hint").allTextContents()).toEqual(
    Array(7).fill(expect.stringMatching(/^\d+%$/)),
  );
  expect(await page.locator(".hint.best").count()).toBe(1);

  await playLeftmost();
  expect([await stones("red"), await stones("yellow")]).toEqual([1, 1]);
  await page.getByRole("button", { name: "Undo" }).click();
  expect(await stones("")).toBe(42);

  // Even a network that has hardly trained beats such play, if its search works.
  await page.locator("#level").fill("4");
  await page.getByText("Expert").waitFor();
  while ((await status.textContent()) === "Your move") await playLeftmost();
  expect(await status.textContent()).toBe("The agent wins");
  expect(await page.locator('.marked[data-stone="yellow"]').count()).toBeGreaterThanOrEqual(4);
  expect(await page.locator('.column[aria-disabled="false"]').count()).toBe(0);
  expect(errors).toEqual([]);
});
