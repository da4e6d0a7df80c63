const LANGUAGES = ["en", "de", "fr", "es", "it", "pt", "nl", "sv", "da", "pl", "tr", "ru"];
/** These count their months, but name their weekdays. */
const EAST_ASIAN = ["zh", "ja", "ko"];

let months: string[] | undefined;
const weekdays: string[] = [];

/** The one month whose name starts with this word, or NaN: "jui" could be juin or juillet. */
export function monthNamed(word: string): number {
  // Polish and Russian change a month's name after a day. Excel's "Mrz" is in no standard.
  months ??= Array.from({ length: 12 }, (_, month) => {
    const names = namesOf(LANGUAGES, Date.UTC(2000, month), "month", { day: "numeric" }, {});
    return month === 2 ? `${names} mrz` : names;
  });
  const named = months.filter((names) => names.includes(` ${word.toLowerCase()}`));
  return named.length === 1 && word.length >= 3 ? months.indexOf(named[0]) + 1 : NaN;
}

export function isWeekdayOf(time: number, word: string): boolean {
  const day = new Date(time).getUTCDay();
  weekdays[day] ??= namesOf(
    [...LANGUAGES, ...EAST_ASIAN],
    time,
    "weekday",
    { weekday: "short" },
    {},
  );
  return /..|\p{Lo}/u.test(word) && weekdays[day].includes(` ${word.toLowerCase()}`);
}

/** Each name has a space before it. */
function namesOf(
  languages: string[],
  time: number,
  part: string,
  ...styles: Intl.DateTimeFormatOptions[]
): string {
  const parts = styles.flatMap((style) => {
    const options = { [part]: "long", ...style, timeZone: "UTC" };
    return languages.flatMap((one) => new Intl.DateTimeFormat(one, options).formatToParts(time));
  });
  return parts.map(({ type, value }) => (type === part ? ` ${value.toLowerCase()}` : "")).join("");
}
