/** What `checkEnv` has found so far. */
export class Findings {
  /** Mistakes that stop training or make it wrong. */
  readonly errors: string[] = [];
  /** Things that are allowed but usually hurt. */
  readonly warnings: string[] = [];
  /** What the env threw, if that ended the check. */
  cause: unknown;
  readonly #topics = new Set<string>();

  /** Only the first finding on a topic is kept, since a mistake repeats at every step. */
  error(topic: string, message: string): void {
    if (this.#isNew(topic)) this.errors.push(message);
  }

  warn(topic: string, message: string): void {
    if (this.#isNew(topic)) this.warnings.push(message);
  }

  #isNew(topic: string): boolean {
    return !this.#topics.has(topic) && !!this.#topics.add(topic);
  }
}

/** How to name a leaf of an observation or action in a sentence. */
export function partName(whole: string, path: string): string {
  return path ? `${whole}'s part "${path}"` : whole;
}
