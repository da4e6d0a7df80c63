/** The CSV file named on the command line, or else the S&P 500 from the package vega-datasets. */
export const priceFile =
  process.argv.slice(2).find((argument) => !argument.startsWith("--")) ??
  new URL("../data/sp500-2000.csv", import.meta.resolve("vega-datasets"));
