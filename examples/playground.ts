// Serves a page in which an agent trains, in the visitor's own tab. playground/page.ts is the program.
// Any bundler will do. This one writes runs/playground/, which is then a static site.
import { fileURLToPath } from "node:url";
import { context } from "esbuild";

const site = "runs/playground";
const source = (name: string): string =>
  fileURLToPath(new URL(`playground/${name}`, import.meta.url));

const bundler = await context({
  entryPoints: [source("page.ts"), source("index.html")],
  loader: { ".html": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  outdir: site,
});
await bundler.rebuild();

if (process.argv.includes("--quick")) {
  console.log(`Wrote 2 files to ${site}`);
  await bundler.dispose();
} else {
  const { port } = await bundler.serve({ servedir: site, host: "127.0.0.1", port: 0 });
  console.log(`Open http://127.0.0.1:${port}/ (Ctrl-C stops)`);
}
