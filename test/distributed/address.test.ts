import { inspect } from "node:util";
import { afterEach, expect, test, vi } from "vitest";
import { RedisAddress } from "../../distributed/address.js";
import { tune } from "../../tuning/index.js";

afterEach(() => vi.unstubAllEnvs());

test.each([
  ["redis://host", "redis://host:6379", undefined, undefined],
  ["redis://:s%2Fcret@host:1/", "redis://host:1", undefined, "s/cret"],
  ["redis://secret@host", "redis://host:6379", undefined, "secret"],
  ["redis://:se@cret@host", "redis://host:6379", undefined, "se@cret"],
  [" REDISS://ann:secret@[::1]:2/3\n", "rediss://[::1]:2/3", "ann", "secret"],
])("%j is read, and shown without its login", (redis, shown, username, password) => {
  const address = new RedisAddress({ redis });
  expect(String(address)).toBe(shown);
  expect(address.login()).toEqual({ username, password });
  expect(inspect(address, { showHidden: true }) + JSON.stringify(address)).not.toContain("cret");
});

test("a URL that is given in the wrong place is shown without its login", async () => {
  const redis = `redis://:${"secret".repeat(20)}@host`;
  const searching = tune({ space: {}, objective: { redis }, nTrials: 1 } as never);
  await expect(searching).rejects.toThrow('{redis: "redis://***@host"}');
});

test("the environment gives the password only where the URL has none", () => {
  vi.stubEnv("STEADY_RL_REDIS_PASSWORD", "outer");
  const login = (redis) => new RedisAddress({ redis }).login();
  expect(login("redis://ann@host")).toEqual({ username: "ann", password: "outer" });
  expect(login("redis://:inner@host").password).toBe("inner");
});

test.each([
  { redis: "redis://:se#cret@host" },
  { redis: "redis://ann:12/secret@host" },
  { redis: "redis://ann:12?secret@host" },
  { redis: "redis://:secret%@host" },
  { redis: "redis://host?password=secret" },
  { redis: "ann:secret@host:6379" },
  { redis: "" },
  { redis: { password: "secret" } },
  { redis: "redis://host", runName: "redis://:secret@host" },
])("%j is refused without being repeated", (options) => {
  expect(() => new RedisAddress(options)).toThrow(
    expect.objectContaining({ name: "OptionError", message: expect.not.stringContaining("cret") }),
  );
});
