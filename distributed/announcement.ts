import { RedisError } from "../core/errors.js";
import { versionOf } from "../host/version.js";
import { exactly, type JsonSchema } from "../core/options/schema.js";
import { readMessage } from "./messages.js";

/** What a run tells workers about itself. It holds no code and no path. */
export interface Announcement {
  kind: "impala" | "tune";
  /** Each kind checks its own. */
  details: object;
}

const VERSION: JsonSchema = { type: "string", pattern: "^[\\w.+-]{1,64}$" };
const VERSIONED: JsonSchema = {
  type: "object",
  properties: { version: VERSION },
  required: ["version"],
};
const ANNOUNCEMENT = exactly({
  version: VERSION,
  kind: { enum: ["impala", "tune"] },
  details: { type: "object" },
});

export function writeAnnouncement(announcement: Announcement): string {
  return JSON.stringify({ version: versionOf("steady-rl"), ...announcement });
}

export function readAnnouncement(text: string): Announcement {
  const own = versionOf("steady-rl");
  const { version = own } = readMessage<{ version: string }>(VERSIONED, text) ?? {};
  if (version !== own) {
    throw new RedisError(
      `The run uses steady-rl ${version} and this worker ${own}. Install the same version on both.`,
    );
  }
  return readMessage<Announcement>(ANNOUNCEMENT, text) ?? refuseAnnouncement();
}

export function refuseAnnouncement(): never {
  throw new RedisError(
    "What Redis holds under the run's name is not a run of steady-rl. Choose another --run-name.",
  );
}
