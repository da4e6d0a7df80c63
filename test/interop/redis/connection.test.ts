import { inspect } from "node:util";
import { Redis } from "ioredis";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { RedisError, search, tune } from "steady-rl";
import { cli } from "../../support/cli.js";
import { PASSWORD, freePort } from "../../support/redis-server.js";
import { temporaryFolder } from "../../support/temporary-folder.js";
import { expectNoPassword, startRedis, until } from "./support.js";

const run = (redis: string, options = {}) =>
  tune({ space: { x: search.float(0, 1) }, objective: () => 1, nTrials: 1, redis, ...options });

afterEach(() => vi.unstubAllEnvs());

test("a server that cannot be used is named at once, without the password", async () => {
  const { url, port } = await startRedis();
  const absent = url.replace(`:${port}`, `:${await freePort()}`);
  for (const [redis, advice] of [
    [absent, /127\.0\.0\.1:\d+ cannot be reached: connect ECONNREFUSED/],
    [url.replace("4711", "0815"), /refused the user name or password/],
    [`redis://127.0.0.1:${port}`, /needs a password/],
    [`${url}/99`, /DB index is out of range/],
  ] as const) {
    const error = await run(redis).catch((error) => error);
    expect(error).toBeInstanceOf(RedisError);
    expect(error.message).toMatch(advice);
    expectNoPassword(inspect(error, { depth: null, showHidden: true }));
  }
});

test("the password may come from the environment, and a database may be chosen", async () => {
  const { port } = await startRedis();
  vi.stubEnv("STEADY_RL_REDIS_PASSWORD", PASSWORD);
  expect((await run(`redis://127.0.0.1:${port}/3`)).best.value).toBe(1);
});

test("two runs cannot share a name, and a run's keys would expire if it were killed", async () => {
  const redis = await startRedis();
  const stopper = new AbortController();
  const first = run(redis.url, { nWorkers: 0, signal: stopper.signal });
  await until(async () => (await redis.keys()).some((key) => key.endsWith(":wait")));
  await expect(run(redis.url)).rejects.toThrow(/Another run is using the name "default"/);
  expect((await run(redis.url, { runName: "second" })).best.value).toBe(1);

  const keys = await redis.keys();
  expect(keys).toContain("steady-rl:default");
  for (const key of keys) expect(await redis.ask((client) => client.pttl(key))).toBeGreaterThan(0);
  stopper.abort();
  await first;
  expect(await redis.keys()).toEqual([]);
});

test("a worker refuses another version's run, and a mistyped flag shows no password", async () => {
  const redis = await startRedis();
  const announcement = JSON.stringify({ version: "0.0.1", kind: "new" });
  const id = crypto.randomUUID();
  await redis.ask((client) => client.hset("steady-rl:default", { id, announcement }));
  const host = new Redis(redis.url);
  onTestFinished(() => host.disconnect());
  await host.subscribe(`steady-rl:default:${id}:inbox`);
  const folder = temporaryFolder();
  const [old, mistyped] = await Promise.all([
    cli(folder, `worker --redis ${redis.url} --env CartPole-v1`),
    cli(folder, `eval model.zip --redis=${redis.url}`),
  ]);
  expect(old).toMatchObject({ status: 1, stderr: expect.stringMatching(/uses steady-rl 0\.0\.1/) });
  expect(mistyped.stderr).toContain("unknown option '--redis=redis://***@127.0.0.1");
});
