import { search, type Trial } from "steady-rl";

export const space = { x: search.float(0, 1) };

export default (trial: Trial<typeof space>) => trial.params.x;
