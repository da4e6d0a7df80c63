import { appendFileSync, existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

/** Notes its start and its end in the working directory, and waits there while `hold-N` exists. */
export default async function objective({ number, params, report }, options) {
  if (options?.notes) appendFileSync("notes", `start ${number}\n`);
  await report(1, params.x);
  while (existsSync(`hold-${number}`)) await setTimeout(10);
  await report(2, params.x);
  if (options?.notes) appendFileSync("notes", `end ${number}\n`);
  if (params.x < 0.1) throw new Error("x is too small");
  return params.x;
}
