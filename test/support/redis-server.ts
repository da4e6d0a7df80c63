import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { dirname, join } from "node:path";
import { Redis } from "ioredis";
import { onTestFinished } from "vitest";
import { temporaryFolder } from "./temporary-folder.js";

/** Distinctive, so that a test can search for it, and in need of percent-encoding. */
export const PASSWORD = "open/sesame#4711";

/** A port on the loopback address that nothing listens to. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

function program(): string {
  const besidePython = join(dirname(process.env.STEADY_RL_PYTHON ?? ""), "redis-server");
  return (
    process.env.STEADY_RL_REDIS_SERVER ?? (existsSync(besidePython) ? besidePython : "redis-server")
  );
}

/** A real server of the current test's own, with a password. It ends with the test. */
export async function startRedis(...settings: string[]) {
  const port = await freePort();
  const args = ["--bind", "127.0.0.1", "--port", `${port}`, "--dir", temporaryFolder()];
  args.push("--requirepass", PASSWORD, "--save", "", ...settings);
  let server: ChildProcess;

  const start = async () => {
    server = spawn(program(), args, { stdio: ["ignore", "pipe", "inherit"] });
    await new Promise<void>((resolve, reject) => {
      let log = "";
      server.stdout!.on("data", (text) => /Ready to accept/.test((log += text)) && resolve());
      server.on("error", reject).on("exit", () => reject(new Error(`Redis ended:\n${log}`)));
    });
  };
  const kill = async () => {
    if (server.kill("SIGKILL")) await once(server, "exit");
  };
  onTestFinished(kill);
  await start();

  const ask = async <Result>(commands: (client: Redis) => Promise<Result>) => {
    const client = new Redis({ host: "127.0.0.1", port, password: PASSWORD });
    return commands(client).finally(() => client.disconnect());
  };
  return {
    port,
    url: `redis://:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}`,
    start,
    kill,
    ask,
    keys: () => ask((client) => client.keys("*")),
  };
}
