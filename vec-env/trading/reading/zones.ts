import { DAY, HOUR } from "../prices.js";

/** How far a clock is ahead of UTC, in milliseconds, or a place whose clocks change with the season. */
export type Zone = number | Place;
/** Gives the first time after `previous` at which its clocks show `clock`. They show one hour twice. */
type Place = (clock: number, previous: number) => number;

/** In hours. CST could be America's or China's, and IST India's, Ireland's or Israel's. */
const FIXED: Record<string, number> = {
  ...{ Z: 0, UTC: 0, GMT: 0, WET: 0, WEST: 1, BST: 1, CET: 1, CEST: 2, MEZ: 1, MESZ: 2, EET: 2 },
  ...{ EEST: 3, MSK: 3, HKT: 8, SGT: 8, JST: 9, KST: 9, AEST: 10, AEDT: 11 },
  ...{ EST: -5, EDT: -4, CDT: -5, MST: -7, MDT: -6, PST: -8, PDT: -7 },
};
const AMERICAN = { ET: "US/Eastern", CT: "US/Central", MT: "US/Mountain", PT: "US/Pacific" };
const OFFSET = /^(?:UTC|GMT)?([-+])(0?\d|1[0-4])(?::?(00|30|45))?$/;

const places = new Map<string, Place>();

/** The zone of an offset such as `-05:00` or a name such as `EDT` or `Europe/Berlin`, or else NaN. */
export function readZone(text: string): Zone {
  const name = AMERICAN[text as "ET"] ?? text.toUpperCase();
  if (!name.includes("/")) return name in FIXED ? FIXED[name] * HOUR : offsetOf(OFFSET.exec(name));
  try {
    if (!places.has(name)) places.set(name, placeNamed(name));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  return places.get(name) ?? NaN;
}

function offsetOf(match: string[] | null): number {
  return match ? (match[1] === "-" ? -60_000 : 60_000) * (+match[2] * 60 + +(match[3] ?? 0)) : NaN;
}

function placeNamed(timeZone: string): Place {
  const format = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  const ask = (time: number) => offsetOf(/GMT([-+])(\d\d):(\d\d)/.exec(format.format(time))) || 0;
  // By day, since asking takes longer than reading a row.
  const known: Record<number, number> = {};
  return (clock, previous) => {
    const day = Math.floor(clock / DAY);
    const [early, late] = [day - 1, day + 2].map((one) => clock - (known[one] ??= ask(one * DAY)));
    if (early === late || late + ask(late) !== clock) return early;
    return early + ask(early) === clock && early > previous ? early : late;
  };
}
