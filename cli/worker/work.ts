import { usableCores } from "../../host/workers/core-share.js";
import { RedisAddress, type RedisOptions } from "../../distributed/address.js";
import { RedisConnection } from "../../distributed/connection.js";
import type { ActorWork } from "../../distributed/impala/join-learner.js";
import { joinRun, type JoinedRun } from "../../distributed/joined-run.js";
import { interruptibly } from "../interrupts.js";
import { sayUnless, warn } from "../output.js";
import { planWork, type CodeFlags, type WorkPlan } from "./plan.js";

export interface WorkerFlags extends RedisOptions, CodeFlags {
  jobs?: number;
  once?: boolean;
  quiet?: boolean;
}

/** `steady-rl worker`. `given` holds the settings from the flags. */
export async function work(flags: WorkerFlags, given: readonly object[]): Promise<void> {
  const address = new RedisAddress(flags);
  const plan = await planWork(flags, given);
  const say = sayUnless(flags.quiet);
  const connection = await RedisConnection.open(address, warn);
  const nJobs = flags.jobs ?? usableCores();
  await interruptibly(async (stop) => {
    do {
      say(`Waiting for the run "${address.runName}" on ${address.toString()}`);
      await joinRun(connection, stop, (run) => serve(run, plan, { nJobs, say, warn }));
      if (!stop.aborted) say("The run is over.");
    } while (!flags.once && !stop.aborted);
  }).finally(() => connection.close());
}

async function serve(
  run: JoinedRun,
  plan: WorkPlan,
  work: Pick<ActorWork, "nJobs" | "say" | "warn">,
): Promise<void> {
  if (run.kind === "tune") {
    const { joinStudy } = await import("../../distributed/tuning/join-study.js");
    return joinStudy(run, { ...(await plan.forStudy()), ...work });
  }
  const { joinLearner } = await import("../../distributed/impala/join-learner.js");

  return joinLearner(run, { code: await plan.forLearner(), ...work });
}
