import { Box, Discrete, Random, SpaceError, UsageError, inspect } from "../../core/index.js";
import type { RandomState, Serializable } from "../../core/index.js";
import type { Env, Frame, ResetOptions, ResetResult, StepResult } from "../env.js";
import { checkKnownOptions } from "../../core/options/index.js";
import { Account, newAccountState, type AccountState } from "./account.js";
import { TRAIL, drawTrading } from "./draw-trading.js";
import { CLIP, Market } from "./market.js";
import { resolveOptions, type TradingOptions, type TradingSettings } from "./options.js";
import type { TradingProvenance } from "./provenance.js";

/** The position and the profit since the last trade. */
const ACCOUNT_SIZE = 2;
/** A loss of 99% or more in one step counts as 99%, so that ruin has a finite reward. */
const WORST_GROWTH = 0.01;

type SavedState = {
  checksum: number;
  /** The episode's first row, its present one and its last. */
  rows: [number, number, number];
  position: number;
  account: AccountState;
  trail: Float64Array;
  random: RandomState;
};

/**
 * Trades one asset. An action chooses one of the `positions`, and the reward is the step's log
 * return in percent, after costs. An observation is a window of standardised features, oldest
 * first, and then the account's state. Nothing in it depends on a later row.
 */
export class TradingEnv implements Env<Float32Array, number> {
  readonly observationSpace: Box;
  readonly actionSpace: Discrete;
  /** With every default filled in. */
  readonly settings: TradingSettings;
  readonly provenance: TradingProvenance;
  readonly #market: Market;
  readonly #account: Account;
  readonly #episodeLength: readonly [number, number] | null;
  readonly #largestPosition: number;
  readonly #observation: Float32Array;
  /** A ring of the last positions and equities, by row, for `render`. */
  readonly #trail = new Float64Array(2 * TRAIL);
  #random = new Random();
  #position = 0;
  #startRow: number;
  #row: number;
  #endRow: number;

  constructor(options: TradingOptions) {
    const { prices, settings, episodeLength } = resolveOptions(options);
    const market = Market.of(prices, settings);
    const { positions, window } = settings;
    this.settings = { ...settings, statistics: structuredClone(market.statistics) };
    this.#market = market;
    this.#account = new Account(settings.cash, settings);
    this.#episodeLength = episodeLength;
    this.#largestPosition = positions.reduce((most, one) => Math.max(most, Math.abs(one)), 0);
    this.#observation = new Float32Array(window * market.featureCount + ACCOUNT_SIZE);
    this.#startRow = this.#row = this.#endRow = market.firstRow;
    this.observationSpace = new Box({ low: -CLIP, high: CLIP, shape: [this.#observation.length] });
    this.actionSpace = new Discrete(positions.length);
    this.provenance = {
      env: "Trading-v0",
      settings: this.settings,
      period: [market.times[market.firstRow], market.times[market.lastRow]],
      validationEnd: prices.split?.validationEnd ?? null,
      checksum: market.checksum,
      ...(settings.fill === "close" && { choseClose: true }),
    };
  }

  /** How many of an observation's numbers describe the market. The rest describe the account. */
  get marketSize(): number {
    return this.#observation.length - ACCOUNT_SIZE;
  }

  /** The time of the row that the agent sees, in milliseconds since 1970. */
  get time(): number {
    return this.#market.times[this.#row];
  }

  get price(): number {
    return this.#market.closes[this.#row];
  }

  get position(): number {
    return this.#position;
  }

  get equity(): number {
    return this.#account.state.equity;
  }

  /** A copy of the cash, the units held and the episode's totals. */
  get account(): AccountState {
    return { ...this.#account.state };
  }

  reset(given: ResetOptions = {}): ResetResult<Float32Array> {
    checkKnownOptions("reset()", given, ["seed", "options"]);
    if (given.options) checkKnownOptions("Trading-v0's reset()", given.options, []);
    if (given.seed !== undefined) this.#random = new Random(given.seed, "env");
    const { firstRow, lastRow } = this.#market;
    const available = lastRow - firstRow;
    const [least, most] = this.#episodeLength ?? [available, available];
    const length = Math.min(available, least + this.#random.integer(most - least + 1));
    this.#startRow = this.#row = firstRow + this.#random.integer(available - length + 1);
    this.#endRow = this.#row + length;
    this.#position = 0;
    this.#account.state = newAccountState(this.settings.cash);
    this.#fillWindow();
    return { observation: this.#observe() };
  }

  step(action: number): StepResult<Float32Array> {
    const account = this.#account;
    const market = this.#market;
    if (this.#row === this.#endRow || account.isRuined) {
      throw new UsageError("Trading-v0 was stepped outside an episode. Call reset() first.");
    }
    if (!this.actionSpace.contains(action)) {
      throw new SpaceError(
        `Trading-v0 was given the action ${inspect(action)} but needs one from ` +
          `${this.actionSpace.toString()}: an index into ${inspect(this.settings.positions)}.`,
      );
    }
    const before = account.state.equity;
    const position = this.settings.positions[action];
    // Units stay as they are while the position does, so holding costs nothing.
    if (position !== this.#position) {
      account.rebalance(position * this.settings.positionSize, market.fillPrice(this.#row));
      this.#position = position;
    }
    account.mark(market.closes[++this.#row]);
    this.#observation.copyWithin(0, market.featureCount, this.marketSize);
    market.writeRow(this.#row, this.#observation, this.marketSize - market.featureCount);

    const { equity, maxDrawdown, trades } = account.state;
    const observation = this.#observe();
    const reward = 100 * Math.log(Math.max(WORST_GROWTH, equity / before));
    const terminated = account.isRuined;
    const truncated = !terminated && this.#row === this.#endRow;
    const isOver = terminated || truncated;
    const info = isOver
      ? { profit: equity / this.settings.cash - 1, maxDrawdown, trades }
      : undefined;
    return { observation, reward, terminated, truncated, info };
  }

  render(): Frame {
    const first = Math.max(this.#startRow, this.#row - TRAIL + 1);
    const rows = Array.from({ length: this.#row - first + 1 }, (_, i) => first + i);
    return drawTrading(
      rows.map((row) => this.#market.closes[row]),
      rows.map((row) => this.#trail[2 * (row % TRAIL)]),
      rows.map((row) => this.#trail[2 * (row % TRAIL) + 1]),
    );
  }

  getState(): Serializable {
    return {
      checksum: this.#market.checksum,
      rows: [this.#startRow, this.#row, this.#endRow],
      position: this.#position,
      account: this.account,
      trail: this.#trail.slice(),
      random: this.#random.getState(),
    } satisfies SavedState;
  }

  setState(saved: unknown): void {
    const { checksum, rows, position, account, trail, random } = (saved ?? {}) as SavedState;
    const { firstRow, lastRow } = this.#market;
    if (typeof checksum === "number" && checksum !== this.#market.checksum) {
      throw new UsageError(
        "The prices are not those that this state was saved on: their file has changed. Restore " +
          "it to go on exactly, or start anew on the new prices.",
      );
    }
    const fits =
      Array.isArray(rows) &&
      rows.length === 3 &&
      rows.every(
        (row, i) => Number.isInteger(row) && row >= (rows[i - 1] ?? firstRow) && row <= lastRow,
      ) &&
      Number.isFinite(position) &&
      Object.keys(this.#account.state).every((name) =>
        Number.isFinite(account?.[name as "cash"]),
      ) &&
      trail?.length === this.#trail.length;
    if (!fits) {
      throw new UsageError(
        `${inspect(saved)} is not a state that Trading-v0's getState() returned.`,
      );
    }
    this.#random.setState(random);
    [this.#startRow, this.#row, this.#endRow] = rows;
    this.#position = position;
    this.#account.state = { ...account };
    this.#trail.set(trail);
    this.#fillWindow();
  }

  close(): void {}

  #fillWindow(): void {
    const { window } = this.settings;
    for (let i = 0; i < window; i++) {
      this.#market.writeRow(
        this.#row - window + 1 + i,
        this.#observation,
        i * this.#market.featureCount,
      );
    }
  }

  /** Completes the observation with the account's state, which it also adds to the trail. */
  #observe(): Float32Array {
    const { equity, equityAtTrade } = this.#account.state;
    const exposure = this.#position / this.#largestPosition;
    // In tenths, so that it is about as large as a standardised feature.
    const openProfit = exposure === 0 || equity <= 0 ? 0 : 10 * (equity / equityAtTrade - 1);
    this.#observation[this.marketSize] = exposure;
    this.#observation[this.marketSize + 1] = Math.min(CLIP, openProfit);
    this.#trail[2 * (this.#row % TRAIL)] = exposure;
    this.#trail[2 * (this.#row % TRAIL) + 1] = equity;
    return this.#observation.slice();
  }
}
