import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { Redis } from "ioredis";

/** Distinctive, so that a test can search for it, and in need of percent-encoding. */
export const PASSWORD = "open/sesame#4711";

/** A port on the loopback address that nothing listens to. */
export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** The one that STEADY_RL_REDIS_SERVER names, the one in the tests' conda env, or the system's. */
function program() {
  const { STEADY_RL_REDIS_SERVER: named, STEADY_RL_PYTHON: python = "" } = process.env;
  const besidePython = join(dirname(python), "redis-server");
  return named ?? (existsSync(besidePython) ? besidePython : "redis-server");
}

/** A real server with a password, on the loopback address. `start` runs it, also after `kill`. */
export async function redisServer(folder) {
  const port = await freePort();
  const args = ["--bind", "127.0.0.1", "--port", `${port}`, "--dir", folder];
  args.push("--requirepass", PASSWORD, "--save", "");
  let server;

  const ask = async (commands) => {
    const client = new Redis({ host: "127.0.0.1", port, password: PASSWORD });
    return commands(client).finally(() => client.disconnect());
  };
  return {
    port,
    url: `redis://:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}`,
    async start(...settings) {
      server = spawn(program(), [...args, ...settings], { stdio: ["ignore", "pipe", "inherit"] });
      await new Promise((resolve, reject) => {
        let log = "";
        server.stdout.on("data", (text) => /Ready to accept/.test((log += text)) && resolve());
        server.on("error", reject).on("exit", () => reject(new Error(`Redis ended:\n${log}`)));
      });
    },
    async kill() {
      if (server?.kill("SIGKILL")) await once(server, "exit");
    },
    ask,
    keys: () => ask((client) => client.keys("*")),
  };
}
