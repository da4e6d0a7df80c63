// Serves a folder's files on this machine. Any static host will do in place of this.
import { once } from "node:events";
import { readFile, readdir } from "node:fs/promises";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";

const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".css": "text/css",
  ".js": "text/javascript",
  ".wasm": "application/wasm",
};

export async function serve(site: string): Promise<Server> {
  const files = new Map<string, Buffer>();
  for (const name of await readdir(site)) files.set(`/${name}`, await readFile(join(site, name)));

  const server = createServer(({ url }, response) => {
    const path = url === "/" ? "/index.html" : url!;
    if (!files.has(path)) response.writeHead(404).end();
    else
      response.setHeader("content-type", TYPES[extname(path)] ?? "text/plain").end(files.get(path));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  console.log(`Open http://127.0.0.1:${(server.address() as AddressInfo).port}/ (Ctrl-C stops)`);
  return server;
}
