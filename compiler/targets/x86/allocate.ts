import type { Register } from "./operands.js";

/** The operands of one kind that an instruction may have. */
const MAX_OPERANDS = 3;

/**
 * Linear scan (Poletto and Sarkar 1999). Gives each of `wanted`, which are in order of their start,
 * a number from `available`, or leaves it −1 to live on the stack. Returns the registers that were
 * kept back to bring those in.
 */
export function allocate(
  wanted: readonly Register[],
  available: readonly Register[],
  calls: readonly number[],
): readonly Register[] {
  const candidates = calls.length === 0 ? wanted : wanted.filter((r) => !spansCall(r, calls));
  if (candidates.length === wanted.length && scan(candidates, available)) return [];
  scan(candidates, available.slice(MAX_OPERANDS));
  return available.slice(0, MAX_OPERANDS);
}

function spansCall({ start, end }: Register, calls: readonly number[]): boolean {
  return calls.some((call) => start < call && call < end);
}

/** Tells whether there were registers for all. */
function scan(wanted: readonly Register[], available: readonly Register[]): boolean {
  const holders = new Array<Register | undefined>(available.length).fill(undefined);
  let fits = true;
  for (const register of wanted) {
    // An instruction may write over an operand that it is the last to read.
    let place = 0;
    while (place < holders.length && (holders[place]?.end ?? -1) > register.start) place++;
    if (place === holders.length) {
      fits = false;
      place = holders.reduce((best, r, i) => (worth(r!) < worth(holders[best]!) ? i : best), 0);
      const loser = worth(holders[place]!) < worth(register) ? holders[place]! : register;
      loser.number = -1;
      if (loser === register) continue;
    }
    holders[place] = register;
    register.number = available[place].number;
  }
  return fits;
}

function worth({ uses, start, end }: Register): number {
  return uses / (end - start + 1);
}
