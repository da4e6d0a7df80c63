import { copyFileSync } from "node:fs";

copyFileSync(new URL("../data/sp500-2000.csv", import.meta.resolve("vega-datasets")), "prices.csv");
