import { nextTurn } from "../../../../host/platform.js";
import type { CompiledProgram } from "../instantiate.js";
import { serve } from "./serve.js";

const programs: CompiledProgram[] = [];

onmessage = ({ data: mailbox }: MessageEvent<Int32Array>) => {
  onmessage = ({ data }: MessageEvent<CompiledProgram>) => programs.push(data);
  // A Web Worker gets its messages only between turns.
  void serve(mailbox, () => nextTurn().then(() => programs.splice(0))).finally(() => close());
};
