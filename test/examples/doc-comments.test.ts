import { join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import manifest from "../../package.json";
import { ROOT } from "./manual/pages.js";

const ENTRIES = Object.values(manifest.exports).flatMap(({ types }) => types ?? []);

test("every name that the package exports has a doc comment", () => {
  const files = ENTRIES.map((file) => join(ROOT, file));
  const program = ts.createProgram(files, { module: ts.ModuleKind.NodeNext, types: [] });
  const checker = program.getTypeChecker();
  const names = files.flatMap((file) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file))),
  );
  expect(names.map(({ name }) => name)).toEqual(expect.arrayContaining(["PPO2", "loadAgent"]));

  const hasComment = (symbol) => {
    if (symbol.getDocumentationComment(checker).length > 0) return true;
    const isAlias = symbol.flags & ts.SymbolFlags.Alias;
    return isAlias && hasComment(checker.getImmediateAliasedSymbol(symbol));
  };
  const bare = names.filter((symbol) => !hasComment(symbol)).map(({ name }) => name);
  expect([...new Set(bare)]).toEqual([]);
});
