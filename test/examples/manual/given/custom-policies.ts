import { Box, Dict, Discrete } from "steady-rl";
import { noiseEnv } from "./noise-env.js";

const camera = new Box({ low: 0, high: 255, shape: [12, 12, 3], dtype: "uint8" });
const speed = new Box({ low: 0, high: 1, shape: [1] });

export const env = noiseEnv(new Dict({ camera, speed }), new Discrete(2));
