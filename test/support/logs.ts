import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import protobuf from "protobufjs";

const Event = protobuf
  .parse(
    `syntax = "proto3";
    message Event { int64 step = 2; Summary summary = 5; }
    message Summary { repeated Value value = 1; }
    message Value { string tag = 1; float scalar = 2; }`,
  )
  .root.lookupType("Event");

/** Every `[step, value]` of a tag in a run's event files, in the order of the files. */
export function readScalars(folder: string, tag: string) {
  const points = [];
  for (const name of readdirSync(folder).sort()) {
    if (!name.includes("tfevents")) continue;
    const bytes = readFileSync(join(folder, name));
    for (let at = 0; at < bytes.length; at += bytes.readUInt32LE(at) + 16) {
      const event = Event.decode(bytes.subarray(at + 12, at + 12 + bytes.readUInt32LE(at)));
      const value = event.summary?.value.find((one) => one.tag === tag);
      if (value) points.push([Number(event.step), value.scalar]);
    }
  }
  return points;
}

/** The rows of a run's CSV. It throws on a row of another length than the header. */
export function readCsv(folder: string) {
  return parse(readFileSync(join(folder, "progress.csv")), { columns: true });
}

export function readJsonLines(path: string) {
  return readFileSync(path, "utf8")
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

/** The timesteps at which `key` was logged, in each of the three files. */
export function stepsOf(folder: string, key: string) {
  return {
    events: readScalars(folder, key).map(([step]) => step),
    csv: readCsv(folder).flatMap((row) => (row[key] ? [+row["time/total_timesteps"]] : [])),
    json: readJsonLines(join(folder, "log.jsonl")).flatMap((row) =>
      key in row ? [row.timestep] : [],
    ),
  };
}

export function inEveryFile(steps: number[]) {
  return { events: steps, csv: steps, json: steps };
}

/** A writer that keeps its rows, each with its `timestep`. */
export function memoryWriter() {
  const rows = [];
  return { rows, write: (row, timestep) => rows.push({ timestep, ...Object.fromEntries(row) }) };
}
