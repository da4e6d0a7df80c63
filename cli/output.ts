import { writeOutput } from "../host/files/cannot-write.js";
import { redisAddress, type RedisOptions } from "../distributed/address.js";

/** A function that prints a line, or with `--quiet` does nothing. */
export function sayUnless(quiet: boolean | undefined): (line: string) => void {
  return (line) => void (quiet || process.stdout.write(`${line}\n`));
}

export function warn(message: string): void {
  process.stderr.write(`warning: ${message}\n`);
}

/** To as many digits as a person reads. */
export function roundNumber(value: number): number {
  return Number.isInteger(value) ? value : Number(value.toPrecision(5));
}

export function writeJson(path: string, value: object): Promise<void> {
  // JSON would turn Infinity into null, but a number that is too large is read back as Infinity.
  const mark = (_: string, one: unknown): unknown =>
    one === Infinity || one === -Infinity ? `\0${Math.sign(one)}e999` : one;
  const text = JSON.stringify(value, mark, 2).replace(/"\\u0000(-?1e999)"/g, "$1");
  return writeOutput(path, () => `${text}\n`);
}

/** Says where workers can join a run, if they can. */
export function sayHowToJoin(options: RedisOptions, say: (line: string) => void): void {
  const address = redisAddress(options);
  if (address) say(`Workers can join the run "${address.runName}" on ${address.toString()}`);
}
