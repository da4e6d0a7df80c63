import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Box, DatasetError, Dict, Discrete, ExpertDataset, MultiBinary } from "steady-rl";
import { MultiDiscrete, OptionError, Tuple, makeEnv, recordExpert } from "steady-rl";
import { Random } from "../../../core/random.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

const box = (low, high, shape = [1], dtype = "float32") => new Box({ low, high, shape, dtype });
const env = { observationSpace: box(-2000, 2000), actionSpace: new Discrete(2) };
const bytesOf = (text) =>
  typeof text === "string" ? Buffer.from(text.replaceAll(" / ", "\n")) : text;
const read = (text, options = {}) => ExpertDataset.fromCsv(bytesOf(text), { env, ...options });

/** Each transition as observation>next, with "!" at an end state and "|" where it is cut short. */
const chain = (dataset) =>
  Array.from(
    dataset.transitions(),
    (t) =>
      `${t.observation[0]}>${t.nextObservation[0]}${t.terminated ? "!" : t.truncated ? "|" : ""}`,
  ).join(" ");

describe("what saveCsv writes", () => {
  test("comes back whole", async () => {
    const cartPole = makeEnv("CartPole-v1");
    const recorded = await recordExpert(() => 1, cartPole, { nEpisodes: 3, seed: 0 });
    const path = await recorded.saveCsv(join(temporaryFolder(), "log"));
    expect((await ExpertDataset.fromCsv(path, { env: cartPole })).steps).toEqual(recorded.steps);
  });

  test.each(
    Object.entries({
      "a Discrete from 5": new Discrete(3, { start: 5 }),
      MultiDiscrete: new MultiDiscrete([2, 7]),
      MultiBinary: new MultiBinary(3),
      float64: box(-1e-7, 1e-7, [2, 2], "float64"),
      "an image": box(0, 255, [48, 48, 3], "uint8"),
      nested: new Dict({
        "a,b;c": box(0, 1e30, [11]),
        t: new Tuple([new Discrete(2), box(0, 1, [2])]),
      }),
    }),
  )("keeps the values of %s", async (_, space) => {
    const random = new Random(0);
    const draw = (length) => Array.from({ length }, () => space.sample(random));
    const spaces = { observationSpace: space, actionSpace: space };
    const episodes = [true, false].map((terminated) => ({
      ...{ observations: draw(3), actions: draw(2) },
      ...{ rewards: [0.1, -1234.567], terminated },
    }));
    const dataset = ExpertDataset.fromEpisodes(spaces, episodes);
    const path = await dataset.saveCsv(join(temporaryFolder(), "log.csv"));
    expect((await read(readFileSync(path), { env: spaces })).steps).toEqual(dataset.steps);
  });

  test("keeps infos, with their gaps", async () => {
    const { steps } = await read("obs,action,reward,info.won / 1,0,0, / 2,0,0,1");
    expect([...steps.infos.won]).toEqual([NaN, 1]);
  });
});

describe("a spreadsheet's export", () => {
  const heating = {
    observationSpace: new Dict({ room: box(0, 40), weather: box(-30, 50, [2]) }),
    actionSpace: new Tuple([new Discrete(2), box(0, 2000)]),
  };
  const columns = {
    observation: { room: "Raum °C", weather: ["Außen", "Wind"] },
    ...{ action: ["Pumpe", "Leistung"], reward: "Gewinn", episode: "Tag" },
  };
  const text = [
    ...[
      "Heizung, Haus 2",
      "",
      "Notiz;Tag;Wind;Außen;RAUM °C;Leistung;Pumpe;Gewinn;",
      ";;m/s;°C;°C;W;;€;",
    ],
    ...[
      '"kalt; 1.5";Mo;3;-4;18;1.500;WAHR;-2,50 €;',
      ";;;;;;;;",
      "# Pause",
      ";Mo;2,5;-3;19,25;0;FALSCH;1,00 €;",
    ],
    ...["Gesamt;;5,5;-7;37,25;1.500;;-1,50 €;", "Exportiert am Montag", ""],
  ].join("\r\n");

  test.each(
    Object.entries({
      "UTF-8 with a mark": Buffer.from(`\ufeff${text}`),
      "UTF-16": Buffer.from(`\ufeff${text.replaceAll(";", "\t")}`, "utf16le"),
      ANSI: Buffer.from(text.replaceAll("€", "\x80"), "latin1"),
    }),
  )("is read in %s", async (_, bytes) => {
    const { observations, actions, rewards } = await read(bytes, { env: heating, columns });
    expect([...observations.columns, ...actions.columns, rewards].map((all) => [...all])).toEqual([
      ...[
        [18, 19.25],
        [-4, 3, -3, 2.5],
      ],
      ...[
        [1, 0],
        [1500, 0],
        [-2.5, 1],
      ],
    ]);
  });

  test("needs the decimal mark if no number shows it", async () => {
    const unclear = "obs;action;reward / 1.234;0;0";
    await expect(read(unclear)).rejects.toThrow(
      /row 2, column 1 \("obs"\).*1.234 or 1234.*decimal: "."/,
    );
    expect((await read(unclear, { decimal: "," })).observations.at(0)[0]).toBe(1234);
  });

  test("needs a name for each element", async () => {
    for (const observation of [["a", "b", "c"], { room: "a", weather: "b" }]) {
      const options = { env: heating, columns: { ...columns, observation } };
      await expect(read(text, options)).rejects.toThrow(OptionError);
    }
  });
});

/** `rows` has a number for each observation, and then the cells of `extra`. */
const log = (extra, rows) =>
  [`action,reward,obs${extra && `,${extra}`}`, ...rows.split(" ").map((row) => `0,0,${row}`)].join(
    " / ",
  );

test.each([
  ["", "1 2 3", {}, "1>2 2>3|"],
  ["", "1 2", { terminated: true }, "1>2 2>2!"],
  ["episode", "1,a 2,a 3,b 4,b", {}, "1>2| 3>4|"],
  ["episode", "1,a 2,a 3,b 4,b", { terminated: true }, "1>2 2>2! 3>4 4>4!"],
  ["step", "1,7 2,8 3,1 4,2", {}, "1>2| 3>4|"],
  ["episode_start", "1,1 2,0 3,1 4,0", {}, "1>2| 3>4|"],
  ["terminated", "1, 2,True 3,0 4,0", {}, "1>2 2>2! 3>4|"],
  ["done", "1,0 2,1 3,0 4,0", { terminated: true }, "1>2 2>2! 3>4|"],
  ["done", "1,0 2,1 3,0 4,0", { terminated: false }, "1>2| 3>4|"],
  ["done", "1,0 2,1", { columns: { terminated: "done" } }, "1>2 2>2!"],
  ["done", "1,0 2,1", { columns: { truncated: "done" } }, "1>2|"],
  ["next_obs,done,truncated", "1,2,1,0 3,4,1,1", {}, "1>2! 3>4|"],
  ["next_obs,done,terminated", "1,2,1,0 3,4,1,1", {}, "1>2| 3>4!"],
  ["next_obs", "1,2 2,3", {}, "1>2 2>3|"],
  ["next_obs,terminated", "1,2,0 5,6,0 6,7,1", {}, "1>2| 5>6 6>7!"],
  ["next_obs,episode,terminated", "1,2,a,0 5,6,b,0 2,3,a,1", {}, "1>2| 5>6| 2>3!"],
  ["time", "1,9 2,8", { columns: { time: null } }, "1>2|"],
  ["", "1 9999", { checkBounds: false }, "1>9999|"],
])("the columns %j with the rows %j and %j give %j", async (extra, rows, options, expected) => {
  expect(chain(await read(log(extra, rows), options))).toBe(expected);
});

test("an episode's last row may hold an observation alone", async () => {
  const text = "obs,action,reward,terminated,truncated / 1,0,5,1,0 / 2,,,, / 3,1,6,0,0 / 4,,0,0,1";
  const dataset = await read(text);
  expect([chain(dataset), dataset.episodeRewards]).toEqual(["1>2! 3>4|", [5, 6]]);
});

test("a total is skipped, but not a step with a similar label", async () => {
  const labelled = (...labels) =>
    read(["episode,obs,action,reward", ...labels.map((one) => `${one},1,0,0`)].join(" / "));
  expect((await labelled("spring", "summer", "summer", "Total", "Mean")).size).toBe(3);
  expect((await labelled("mean", "mean")).size).toBe(2);
  await expect(labelled("max", "mean", "mean")).rejects.toThrow(/row 3, column 1/);
});

test("a long file's rows are counted alike with any line end and encoding", async () => {
  const rows = ["obs,action,reward,note", ...Array(3000).fill("1,0,0,é€"), "x,0,0,"];
  for (const encoding of ["utf8", "utf16le"]) {
    const bytes = Buffer.from(`\ufeff${rows.join("\r\n")}`, encoding);
    await expect(read(bytes)).rejects.toThrow(/row 3002, column 1/);
  }
});

test("a second header in an unmarked log starts a new episode", async () => {
  expect(chain(await read(`${log("", "1 2")} / ${log("", "3 4")}`))).toBe("1>2| 3>4|");
});

test.each([
  ["done", "1,0 2,1"],
  ["next_obs,episode", "1,2,a 3,4,b"],
  ["next_obs", "1,2 3,4"],
])("%j does not say how episodes end, so it serves only for cloning", async (extra, rows) => {
  const dataset = await read(log(extra, rows));
  expect(dataset.size).toBe(2);
  expect(() => chain(dataset)).toThrow(/does not say how it ended.*option terminated of fromCsv/);
});

test.each([
  ["", /no column "obs"/],
  ["PK\x03\x04", /not text/],
  ["obs,action,reward", /no row of numbers/],
  ["obs,action / 1,0", /no column "reward".*or null/],
  ["obs,action,reward,obs / 1,0,0,2", /columns 1 and 4 are both called "obs"/],
  ["obs_0,obs_1,action,reward / 1,2,0,0", /column 2 \("obs_1"\) is beyond/],
  [log("Run", "1,a"), /column 4 \("Run"\) may mark episodes/],
  [log("episode", "1,Monday 2,monday."), /row 3, column 4 .*may be the same episode/],
  [log("", "1 abc"), /row 3, column 3 \("obs"\) has "abc" but needs a number/],
  [log("note", "1,x ,y"), /row 3, column 3 \("obs"\) is empty/],
  ["at,obs,action,reward / a,1,0,0 / #b,2,0,0", /row 3, column 1 .*begins a comment/],
  [log("note", "1"), /row 2, column 4 \("note"\) is missing/],
  [log("", "50%"), /row 2, column 3 .*plain number/],
  [log("", "300K"), /row 2, column 3 .*plain number/],
  [log("", "1e39"), /row 2, column 3 .*float32/],
  [log("", "2500"), /row 2, column 3 .*outside Box.*checkBounds/],
  [log("", "1,5"), /row 2, column 4 is beyond the header/],
  [log("done", "1,2"), /row 2, column 4 \("done"\) has "2" but needs 0, 1/],
  [log("episode", "1,a 2,"), /row 3, column 4 \("episode"\) is empty/],
  [log("episode", "1,a 2,b 3,a"), /row 4, column 4 .*goes back to the episode "a"/],
  [log("step", "1,0 2,2"), /row 3, column 4 .*has 2 after 0/],
  [log("time", "1,2024-01-02 2,2024-01-01"), /row 3, column 4 .*earlier than in row 2/],
  ["obs,action,reward / 1,2,0", /row 2, column 2 .*outside Discrete\(2\)/],
  ["obs,action,reward / 1,0.5,0", /row 2, column 2 .*whole number/],
  ["obs,action,reward / 1,, / 2,0,1", /row 2, column 2 \("action"\) is empty/],
  ["obs,action,reward / 1,0,0 / 2,, / 3,0,0", /row 3, column 2 \("action"\) is empty/],
  ["obs,action,reward / 1,0,0 / 2,,7", /row 3, column 2 \("action"\) is empty/],
  ["obs,action,reward / 1,0,0 / 2,0", /row 3, column 3 \("reward"\) is missing/],
  ["at,obs,action,reward / a,1,0,0 / b,,, / c,3,0,0", /row 3, column 2 .*holds no step/],
  [
    "obs;action;reward / 1,5;0;0 / 2.5;0;0",
    /row 3, column 1 .*"1,5" in row 2 has the decimal mark/,
  ],
])("%j is refused", async (text, message) => {
  await expect(read(text)).rejects.toThrow(DatasetError);
  await expect(read(text)).rejects.toThrow(message);
});

test("a missing env or file is named", async () => {
  await expect(ExpertDataset.fromCsv("log.csv")).rejects.toThrow(/no env/);
  await expect(ExpertDataset.fromCsv(join(temporaryFolder(), "log.csv"), { env })).rejects.toThrow(
    /no such file/,
  );
});
