/** A name without its case and separators. */
export function plain(name: string): string {
  return name.toLowerCase().replace(/[_-]/g, "");
}

/** The known name nearest to a mistyped one; snake_case finds its camelCase. */
export function nearestName(name: string, known: readonly string[]): string {
  const typed = plain(name.slice(0, 200));
  const distances = known.map((other) => editDistance(typed, plain(other)));
  return known[distances.indexOf(distances.reduce((a, b) => Math.min(a, b), Infinity))];
}

/** Levenshtein's: the fewest letters to add, drop or change. */
function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 0; i < a.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < b.length; j++) {
      row.push(Math.min(row[j] + 1, above[j + 1] + 1, above[j] + (a[i] === b[j] ? 0 : 1)));
    }
    above = row;
  }
  return above[b.length];
}
