import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { PASSWORD, redisServer } from "../../support/redis-server.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

/** A server of the current test's own. It ends with the test. */
export async function startRedis(...settings: string[]) {
  const server = await redisServer(temporaryFolder());
  onTestFinished(server.kill);
  await server.start(...settings);
  return server;
}

export const WITH_LOG = ["--appendonly", "yes", "--appendfsync", "always"];

/** What a server that was started WITH_LOG has each time it comes back, given these settings in turn. */
export const RESTARTS = [
  ["its log", WITH_LOG],
  ["nothing", []],
  ["an old snapshot", []],
] as const;

export const until = (condition: () => unknown) =>
  vi.waitUntil(condition, { timeout: 120_000, interval: 20 });

/** Collects the library's warnings in place of printing them. */
export function catchWarnings(): string[] {
  const warnings: string[] = [];
  const spy = vi.spyOn(process, "emitWarning").mockImplementation((text) => {
    warnings.push(String(text));
  });
  onTestFinished(() => spy.mockRestore());
  return warnings;
}

export function expectNoPassword(...texts: string[]): void {
  // This part is the same whether or not the password is percent-encoded.
  for (const text of texts) expect(text).not.toContain(PASSWORD.split(/\W/)[1]);
}

export function filesIn(folder: string): string[] {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1"));
}

/** What a killed run has left, or a snapshot has brought back, must go by itself. */
export async function expectAllToExpire(redis): Promise<void> {
  const lasting = await redis.ask(async (client) => {
    const keys = await client.keys("*");
    const times = await Promise.all(keys.map((key) => client.pttl(key)));
    return keys.filter((_, i) => times[i] === -1);
  });
  expect(lasting).toEqual([]);
}
