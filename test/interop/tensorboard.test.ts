import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { CheckpointCallback, PPO2 } from "steady-rl";
import { expect, test } from "vitest";
import { readCsv } from "../support/logs.js";
import { temporaryFolder } from "../support/temporary-folder.js";
import { cartPoleModel } from "../support/timed-envs.js";

/** Starts the real TensorBoard on the loopback address and asks it what its pages would ask. */
const ASK_TENSORBOARD = `
import io, json, sys, time, urllib.parse, urllib.request
from PIL import Image
from tensorboard import program
board = program.TensorBoard()
board.configure(argv=[None, "--logdir", sys.argv[1], "--host", "127.0.0.1", "--port", "0",
                      "--load_fast", "false", "--reload_interval", "0"])
url = board.launch()
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
def get(path, **query):
    return opener.open(f"{url}data/{path}?{urllib.parse.urlencode(query)}").read()
def series(path, tag):
    return json.loads(get(f"plugin/{path}", run="PPO2_1", tag=tag))
while json.loads(get("plugin/scalars/tags")).get("PPO2_1") is None:
    time.sleep(0.1)
image = series("images/images", "my/frame")[0]
picture = Image.open(io.BytesIO(opener.open(f"{url}data/plugin/images/individualImage?{image['query']}").read()))
groups = json.loads(get("plugin/hparams/session_groups", request=json.dumps(
    {"sliceSize": 9, "allowedStatuses": ["STATUS_UNKNOWN"]})))["sessionGroups"]
print(json.dumps({
    "runs": json.loads(get("runs")),
    "loss": [point[1:] for point in series("scalars/scalars", "train/value_loss")],
    "histogram": series("histograms/histograms", "my/values")[0][1:],
    "text": series("text/text", "my/note")[0]["text"],
    "image": [picture.size, list(picture.tobytes())],
    "hyperparameters": groups[0]["hparams"],
}))`;

test("TensorBoard reads every kind of record, and one unbroken curve after a resume", async () => {
  const python = process.env.STEADY_RL_PYTHON;
  if (!python) throw new Error("Set STEADY_RL_PYTHON: see test/interop/environment.yml.");
  const [root, savePath] = [temporaryFolder(), temporaryFolder()];
  const pixels = [255, 0, 0, 0, 128, 255];
  const onTrainingStart = ({ logger }) => {
    logger.record("my/values", [0, 0.5, 30]);
    logger.record("my/note", "größe <script>alert(1)</script>");
    logger.record("my/frame", { width: 2, height: 1, data: Uint8Array.from(pixels) });
    logger.recordHyperparameters({ market: { fee: 0.5, name: "fx", shorts: true } });
  };
  const callback = [{ onTrainingStart }, new CheckpointCallback({ saveFreq: 48, savePath })];
  await cartPoleModel({ tensorboardLog: root, logDir: root }).learn(128, { callback });
  await (await PPO2.load(join(savePath, "rl_model_48_steps.zip"), { env: "CartPole-v1" })).learn();

  const options = { encoding: "utf8", stdio: "pipe", timeout: 120_000 };
  const shown = JSON.parse(execFileSync(python, ["-c", ASK_TENSORBOARD, root], options));
  const losses = readCsv(join(root, "PPO2_1")).flatMap((row) => row["train/value_loss"] || []);
  expect(shown.runs).toEqual(["PPO2_1"]);
  expect(shown.loss).toEqual([32, 64, 96, 128].map((step, i) => [step, Math.fround(losses[i])]));
  const [step, buckets] = shown.histogram;
  expect([step, buckets[0], buckets.at(-1)]).toEqual([0, [0, 1, 2], [29, 30, 1]]);
  expect(shown.text).toBe("<p>größe &lt;script&gt;alert(1)&lt;/script&gt;</p>");
  expect(shown.image).toEqual([[2, 1], pixels]);
  expect(shown.hyperparameters).toMatchObject({
    algorithm: "PPO2",
    env: "CartPole-v1",
    gamma: 0.99,
    "market.fee": 0.5,
    "market.name": "fx",
    "market.shorts": true,
  });
});
