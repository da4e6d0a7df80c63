import { writeFileSync } from "node:fs";
import { makeEnv } from "steady-rl";

export const expert = ([, , angle = 0, spin = 0]: Float32Array) => (angle + spin > 0 ? 1 : 0);
export const env = makeEnv("CartPole-v1");
export const [cue, blank, prompt] = [1, 0, -1].map((position) => [position, 0, 0, 0]);

writeFileSync("heating.csv", "Run;Room;Outside;Heater;Comfort\nmonday;18,5;4,0;1500;-2,5\n");
