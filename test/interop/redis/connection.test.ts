import { readFileSync } from "node:fs";
import { inspect } from "node:util";
import { Redis } from "ioredis";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { IMPALA, RedisError, search, tune } from "steady-rl";
import { cli, startCli } from "../../support/cli.js";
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

test("a short IMPALA run does not outrun a server that has no TLS", async () => {
  const { url } = await startRedis();
  const model = new IMPALA("MlpPolicy", "CartPole-v1", { nWorkers: 1 });
  onTestFinished(() => model.dispose());
  const error = await model.learn(1, { redis: url.replace("redis", "rediss") }).catch((e) => e);
  expect(error).toBeInstanceOf(RedisError);
  expect(error.message).toContain("write redis:// for rediss://");
  expect(model.numTimesteps).toBe(0);
});

/** The manual's rules, and the URL of a new user who has `only` those. */
async function userWith(only: (rule: string) => boolean) {
  const manual = readFileSync(
    new URL("../../../docs/several-machines.md", import.meta.url),
    "utf8",
  );
  const rules = /ACL SETUSER steady on >\S+ (.*)/.exec(manual)![1];
  const redis = await startRedis();
  const kept = rules.split(" ").filter(only);
  await redis.ask((client) =>
    client.acl("SETUSER", "steady", "on", ">s3cret", "resetchannels", ...kept),
  );
  return { redis, rules, url: `redis://steady:s3cret@127.0.0.1:${redis.port}` };
}

test("the manual's ACL rules are enough for both kinds of run, and for their workers", async () => {
  const { redis, url } = await userWith(() => true);
  const cwd = temporaryFolder();
  for (const [command, flags] of [
    ["train --n-workers 0 --out a", "--algo impala"],
    ["tune --jobs 0 --trials 2 --out b", "--algo a2c"],
  ]) {
    const shared = `${flags} --env CartPole-v1 --timesteps 400 --redis ${url}`;
    const worker = startCli(cwd, `worker --jobs 1 --once ${shared}`);
    expect(await cli(cwd, `${command} --quiet ${shared}`)).toMatchObject({ status: 0, stderr: "" });
    expect(await worker.ended).toMatchObject({ status: 0, stderr: "" });
  }
  expect(await redis.ask((client) => client.acl("LOG"))).toEqual([]);
});

test.each(["&", "~"])("a user without the %s rule is told the rules at once", async (sign) => {
  const { rules, url } = await userWith((rule) => !rule.startsWith(sign));
  await expect(run(url)).rejects.toThrow(rules);
  expect(await cli(temporaryFolder(), `worker --redis ${url} --env CartPole-v1`)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(rules),
  });
});
