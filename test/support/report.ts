/** What a page that `plot` or `backtest` wrote will show. */
export function reportIn(html: string) {
  return JSON.parse(/id="report">(.*?)<\/script>/s.exec(html)[1]);
}
