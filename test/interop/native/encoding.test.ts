import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Random } from "../../../core/random.js";
import { Assembler } from "../../../compiler/targets/x86/assembler.js";
import { X86 } from "../../../compiler/targets/x86/forms.js";
import {
  GENERAL,
  MASK,
  Memory,
  RSP,
  VECTORS,
  instruction,
} from "../../../compiler/targets/x86/operands.js";
import { temporaryFolder } from "../../support/temporary-folder.js";

/**
 * Each form's operands in Intel's order, as the compiler uses them. V is a whole vector and X its first
 * 16 bytes; g, q and b are general registers of 4, 8 and 1 bytes; k is the mask and m is memory.
 * The letter after it names the field: r for reg, s for second, and none for rm.
 */
const OPERANDS = {
  "gr g": ["mov", "cmp"],
  "gr m": ["mov", "lea"],
  "m gr": ["movTo"],
  "g i": ["movImmediate"],
  "m i": ["movImmediate"],
  "gr g i": ["imul"],
  b: ["setne", "setb"],
  "gr b": ["movzx"],
  "qr m": ["mov64", "lea64"],
  "m qr": ["movTo64"],
  "q i": ["and64"],
  m: ["call"],
  "Vr m": ["movups", "broadcastss"],
  "Vr V": ["movups", "sqrtps", "cvtdq2ps", "cvttps2dq"],
  "m Vr": ["movupsTo", "pmovdbTo"],
  "Xr m": ["movss", "movq"],
  "m Xr": ["movssTo", "movqTo"],
  "g Xr": ["movdTo"],
  "Xr Xs m": ["cvtss2sd", "cvtsd2ss"],
  "Xr Xs m i": ["insertps", "pinsrb"],
  "m Xr i": ["extractps", "pextrb"],
  "Vr Vs X i": ["insertQuad"],
  "Vr Vs m i": ["insertQuad", "pternlogd"],
  "X Vr i": ["extractQuad"],
  "Vr X": ["pmovzxbd"],
  "Vr V i": ["permilps", "roundps"],
  "Vs V i": ["pslld", "psrad"],
  "Vr Vs V i": ["perm2f128", "shuff32x4", "cmpps"],
  "Vr Vs m": ["maskmovps", "fmadd213ps", "addps"],
  "Vr Vs V":
    "unpcklps unpckhps andps andnps orps xorps addps mulps subps minps divps maxps fmadd213ps fmadd231ps paddd psubd".split(
      " ",
    ),
  "kr m": ["kmovw"],
  "Vr k": ["pmovm2d"],
};
const ONLY = {
  32: ["maskmovps", "perm2f128", "cmpps"],
  64: ["kmovw", "pmovm2d", "pmovdbTo", "shuff32x4", "pternlogd"],
};
/** Past the predicates, which a disassembler would fold into the name. */
const IMMEDIATE = 0x47;

function generalName(number, kind) {
  if (number >= 8) return `r${number}${{ g: "d", q: "", b: "b" }[kind]}`;
  const name = ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"][number];
  return { g: `e${name}`, q: `r${name}`, b: `${name.replace("x", "")}l` }[kind];
}

/** An instruction on random operands, and how a disassembler should print it. */
function example(name, pattern, size, random) {
  const pick = (items) => items[random.integer(items.length)];
  const fields = {};
  const texts = pattern.split(" ").map(([kind, field = "m"]) => {
    if (kind === "i") return `0x${IMMEDIATE.toString(16)}`;
    if (kind === "k") return ((fields[field] = MASK), "k1");
    if (kind === "m") {
      const [base, index] = [
        pick(GENERAL),
        pick([undefined, pick(GENERAL.filter((r) => r !== RSP))]),
      ];
      const offset = pick([1, 4, 16, 64]) * pick([0, 1, -1, 127, 128, -128, -129, 2 ** 24]);
      fields.m = new Memory(base, offset || 0, index);
      const indexText = index ? `+${generalName(index.number, "q")}*1` : "";
      const offsetText = offset
        ? `${offset < 0 ? "-" : "+"}0x${Math.abs(offset).toString(16)}`
        : "";
      return `[${generalName(base.number, "q")}${indexText}${offsetText}]`;
    }
    if (!"VX".includes(kind)) return generalName((fields[field] = pick(GENERAL)).number, kind);
    fields[field] = pick(VECTORS.slice(0, size / 2));
    return `${kind === "X" ? "x" : size === 32 ? "y" : "z"}mm${fields[field].number}`;
  });
  const form = X86[name];
  const line = instruction(
    form,
    pattern.includes("V") ? size : 16,
    fields.r,
    fields.s,
    fields.m,
    IMMEDIATE,
  );
  const names = form.name.split("/");
  return { line, text: `${size === 64 ? names.at(-1) : names[0]} ${texts.join(",")}` };
}

test("every form has a case", () => {
  expect(new Set(Object.values(OPERANDS).flat())).toEqual(new Set(Object.keys(X86)));
});

test.each([32, 64])(
  "with vectors of %d bytes, objdump reads back what was assembled",
  async (size) => {
    const random = new Random(size);
    const examples = Object.entries(OPERANDS).flatMap(([pattern, names]) =>
      names
        .filter((name) => !ONLY[96 - size].includes(name))
        .flatMap((name) => Array.from({ length: 40 }, () => example(name, pattern, size, random))),
    );
    const assembler = new Assembler();
    for (const { line } of examples) assembler.add(line);
    const path = join(await temporaryFolder(), "code");
    writeFileSync(path, assembler.finish().bytes);

    const flags = "-D -b binary -m i386:x86-64 -M intel --no-show-raw-insn".split(" ");
    const printed = execFileSync("objdump", [...flags, path], { encoding: "utf8" });
    const lines = [...printed.matchAll(/^ *[\da-f]+:\t(.*)/gm)].map(([, text]) =>
      text
        .replace(/^rex |\w+ PTR |\+0x0(?=\])/g, "")
        .replace(/ +/g, " ")
        .trim(),
    );
    expect(lines).toEqual(examples.map(({ text }) => text));
  },
);
