import { recordExpert } from "steady-rl";

const brake = ([, , speed = 0]: Float32Array) => [Math.max(-2, Math.min(2, -speed))];
const recorded = await recordExpert(brake, "Pendulum-v1", { nEpisodes: 2 });
await recorded.saveCsv("controller.csv");
