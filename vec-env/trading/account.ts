/** What a trade costs, as shares of its value. */
export interface Costs {
  fee: number;
  slippage: number;
}

/** The numbers of an `Account`. */
export type AccountState = {
  cash: number;
  /** Units of the asset. Below 0 it is a short position. */
  units: number;
  /** The equity at the last closing price. */
  equity: number;
  /** The equity just before the last trade. */
  equityAtTrade: number;
  peak: number;
  maxDrawdown: number;
  trades: number;
  fees: number;
  slippage: number;
};

export function newAccountState(cash: number): AccountState {
  const totals = { maxDrawdown: 0, trades: 0, fees: 0, slippage: 0 };
  return { cash, units: 0, equity: cash, equityAtTrade: cash, peak: cash, ...totals };
}

/** Cash and one asset, in float64. Cash earns no interest, and borrowing costs none. */
export class Account {
  state: AccountState;
  readonly #costs: Costs;

  constructor(cash: number, costs: Costs) {
    this.state = newAccountState(cash);
    this.#costs = costs;
  }

  get isRuined(): boolean {
    return this.state.equity <= 0;
  }

  /** How far the equity is below its peak, as a share of that. */
  get drawdown(): number {
    return 1 - this.state.equity / this.state.peak;
  }

  /** Trades until the units held are worth `exposure` times the equity that there was at `price`. */
  rebalance(exposure: number, price: number): void {
    const { state } = this;
    const equity = state.cash + state.units * price;
    const units = equity > 0 ? (exposure * equity) / price : 0;
    const bought = units - state.units;
    const slippage = Math.abs(bought) * price * this.#costs.slippage;
    const paid = bought * price + slippage;
    const fee = Math.abs(paid) * this.#costs.fee;
    state.cash -= paid + fee;
    state.units = units;
    state.equityAtTrade = equity;
    state.trades++;
    state.fees += fee;
    state.slippage += slippage;
  }

  /** Values the account at a closing price. */
  mark(price: number): void {
    const { state } = this;
    state.equity = state.cash + state.units * price;
    state.peak = Math.max(state.peak, state.equity);
    state.maxDrawdown = Math.max(state.maxDrawdown, this.drawdown);
  }
}
