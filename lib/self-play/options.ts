import { custom } from "../../core/options/index.js";

/** What the option `selfPlay` takes beside true and false. */
export type SelfPlaySettings = {
  /** Timesteps between snapshots. Default 20,000. */
  snapshotEvery?: number;
  /** The most snapshots that are kept. They stay spread over the whole run. Default 10. */
  window?: number;
  /** The share of games against the model as it is now. Default 0.5. */
  latest?: number;
};

const DEFAULTS = { snapshotEvery: 20_000, window: 10, latest: 0.5 };

export const selfPlayOption = custom<boolean | SelfPlaySettings>({
  description:
    "In a world of many agents, learns as one team and gives the others to its past selves.",
  default: false,
  anyOf: [
    { type: "boolean" },
    {
      title:
        "an object with any of snapshotEvery and window (whole numbers, 1 or more) and latest (from 0 to 1)",
      type: "object",
      properties: {
        snapshotEvery: { type: "integer", minimum: 1 },
        window: { type: "integer", minimum: 1 },
        latest: { type: "number", minimum: 0, maximum: 1 },
      },
      additionalProperties: false,
    },
  ],
});

export function selfPlaySettings(option: boolean | SelfPlaySettings): Required<SelfPlaySettings> {
  const given = typeof option === "object" ? option : {};
  return {
    snapshotEvery: given.snapshotEvery ?? DEFAULTS.snapshotEvery,
    window: given.window ?? DEFAULTS.window,
    latest: given.latest ?? DEFAULTS.latest,
  };
}
