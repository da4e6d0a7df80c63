import { expect, test } from "vitest";
import * as errors from "../../../core/errors.js";
import { packError, unpackError } from "../../../host/workers/packed-error.js";

const TYPES = Object.entries(errors).filter(([name]) => name.endsWith("Error"));

test.each(TYPES)("%s keeps its class on its way from a worker", (_, Type) => {
  const error = unpackError(structuredClone(packError(new Type("why", { cause: "boom" }))));
  expect(error.constructor).toBe(Type);
  expect([error.message, error.cause.message]).toEqual(["why", "boom"]);
});
