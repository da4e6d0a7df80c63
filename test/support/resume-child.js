// Usage: resume-child.js CASE FILE...   Trains each file on to the end, and writes FILE.end.zip.
import { loadModel } from "steady-rl";
import { CASES, HALF } from "./resume-cases.js";

const [name, ...files] = process.argv.slice(2);
const { env: makeEnv, envToResumeOn = makeEnv, functions } = CASES[name];
for (const file of files) {
  const model = await loadModel(file, { env: await envToResumeOn(), ...functions });
  // A run that was interrupted knows its budget; one that finished needs a new one.
  await model.learn(file.endsWith("half.zip") ? HALF : undefined);
  await model.save(`${file}.end.zip`);
  model.dispose();
}
