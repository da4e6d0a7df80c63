/** Node's options that say what to run, or how to watch it. A child must not repeat them. */
const PARENT_ONLY =
  /^(-[epic]|-pe|--(eval|print|interactive|check|input-type|run|debug-port|(inspect|watch|test)[\w-]*))(=|$)/;

/** Of Node's options, those that a child process should inherit, such as loaders and limits. */
export function inheritedOptions(options: readonly string[]): string[] {
  let isKept = true;
  // An item that does not look like an option is the value of the one before it.
  return options.filter((item) => {
    if (/^--?[a-z][\w-]*(=|$)/.test(item)) isKept = !PARENT_ONLY.test(item);
    return isKept;
  });
}
