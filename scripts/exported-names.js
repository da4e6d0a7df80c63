import { parseAst } from "rolldown/parseAst";

/** The names that a module exports, but for those of an `export *`. */
export function exportedNames(code) {
  return parseAst(code)
    .body.filter(({ type }) => type === "ExportNamedDeclaration")
    .flatMap(({ specifiers, declaration }) => [
      ...specifiers.map(({ exported }) => exported),
      ...(declaration?.declarations ?? (declaration ? [declaration] : [])).flatMap(
        ({ id }) => id.properties?.map(({ value }) => value) ?? id,
      ),
    ])
    .map(({ name }) => name);
}
