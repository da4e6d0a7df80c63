import { execSync } from "node:child_process";
import { chromium } from "playwright-core";

export function launchChromium(args: string[] = []) {
  const executablePath =
    process.env.STEADY_RL_CHROMIUM ?? `${execSync("command -v chromium")}`.trim();
  return chromium.launch({ executablePath, args });
}
