import { Batch, UsageError, andThen, isList } from "../../core/index.js";
import type { Serializable } from "../../core/index.js";
import type { Awaitable } from "../env.js";
import { allLayersOf } from "../stepping/resuming.js";
import type { VecActions, VecEnv, VecResetOptions, VecStepResult } from "../vec-env.js";
import { VecEnvWrapper } from "../wrappers/vec/vec-env-wrapper.js";
import { packState, unpackState } from "../wrappers/wrapper-state.js";
import { actionBatch, worldsOf } from "./multi-agent-vec-env.js";
import type { Mover } from "./players.js";

/** Who plays the other teams. */
export interface Rivals extends Mover {
  /** A world's game is over, and another begins. `lead` is our mean return less theirs. */
  settle?(world: number, lead: number): void;
}

/** The game in one world. */
type Game = {
  /** The world's count of its games. */
  number: number;
  /** Ours is the team that appears at this place, from 0. When it dies out, the next to appear is. */
  place: number;
  /** How many places it was chosen from. */
  among: number;
  ours: string | number | null;
  /** The living members of each team, in order of appearance. */
  teams: [team: string | number, members: number][];
  /** The sum of returns and the count of lives that have ended: ours, then theirs. */
  scores: number[];
};

type State = {
  games: Game[];
  mostTeams: number;
  teams: (string | number | null)[];
  theirs: number[];
};

/**
 * Worlds in which only one team shows. Rivals play the others, whose rows look empty. Game by game,
 * the team that shows is the first to appear, then the second, and so on.
 */
export class VecOpponents extends VecEnvWrapper {
  /** Whether a game has had two teams. */
  hasHadRivals = false;
  readonly #rivals: Rivals;
  readonly #maxAgents: number;
  #games: Game[] = [];
  /** The most teams that a world has had at once. */
  #mostTeams = 0;
  /** By row: the team of its agent, and whether a rival plays it. */
  #teams: (string | number | null)[] = [];
  readonly #theirs: Uint8Array;
  /** The last observations, as each side has them. */
  #ourView: Batch | undefined;
  #theirView: Batch | undefined;
  readonly #actions: Batch;

  constructor(env: VecEnv, rivals: Rivals) {
    super(env);
    this.#rivals = rivals;
    this.#maxAgents = worldsOf(env)!.maxAgents;
    this.#theirs = new Uint8Array(env.numEnvs);
    this.#actions = new Batch(env.actionSpace, env.numEnvs);
  }

  override seed(seed: number): void {
    super.seed(seed);
    this.#rivals.seed?.(seed);
  }

  override async reset(options?: VecResetOptions): Promise<Batch> {
    if (options?.seed !== undefined) this.#rivals.seed?.(options.seed);
    const observations = await this.venv.reset(options);
    const first = observations.agents!.slice(0, this.#maxAgents);
    const teams = new Set(first.flatMap((agent) => (agent ? [agent.team] : []))).size;
    // In a game of turns, the second player has yet to appear.
    this.#mostTeams = first.includes(undefined) ? Math.max(2, teams) : teams;
    this.#teams = new Array<null>(this.numEnvs).fill(null);
    this.#games = [];
    this.#addBirths(observations);
    return this.#split(observations);
  }

  override async step(given: VecActions): Promise<VecStepResult> {
    const ours = actionBatch(this, given, this.#ourView);
    const actions = this.#theirView?.acting!.includes(1) ? this.#withTheirs(ours) : ours;
    const result = await this.venv.step(actions instanceof Batch ? actions : await actions);
    const { observations, rewards, dones, terminated, truncated, infos } = result;
    for (let row = 0; row < dones.length; row++) {
      if (dones[row]) this.#addEnd(row, infos[row].episode!.reward);
      if (this.#theirs[row] === 0) continue;
      rewards[row] = 0;
      dones[row] = terminated[row] = truncated[row] = false;
      infos[row] = {};
    }
    this.#addBirths(observations);
    result.observations = this.#split(observations);
    return result;
  }

  override async getState(): Promise<Serializable> {
    const inner = await this.venv.getState();
    const own: State = {
      games: structuredClone(this.#games),
      mostTeams: this.#mostTeams,
      teams: [...this.#teams],
      theirs: [...this.#theirs],
    };
    return inner && packState(this, { ...own, rivals: this.#rivals.getState?.() }, inner);
  }

  override async setState(state: Serializable): Promise<Batch> {
    const { own, inner } = unpackState(this, state);
    const { games, mostTeams, teams, theirs, rivals } = Object(own) as State & {
      rivals: Serializable;
    };
    if (![games, teams, theirs].every(isList) || theirs.length !== this.numEnvs)
      throw new UsageError(
        "The saved state is that of other worlds, or of another number of them.",
      );
    this.#rivals.setState?.(rivals);
    if (games.length === 0) return this.venv.setState(inner).then(() => this.reset());
    const observations = await this.venv.setState(inner);
    this.#games = structuredClone(games);
    this.#mostTeams = mostTeams;
    this.#teams = [...teams];
    this.#theirs.set(theirs);
    return this.#split(observations);
  }

  #withTheirs(ours: Batch): Awaitable<Batch> {
    const view = this.#theirView!;
    return andThen(this.#rivals.move(view), (theirs) => {
      for (let row = 0; row < view.size; row++)
        this.#actions.copyRow(row, view.acting![row] ? theirs : ours, row);
      return this.#actions;
    });
  }

  #addEnd(row: number, reward: number): void {
    const game = this.#games[Math.floor(row / this.#maxAgents)];
    game.scores[2 * this.#theirs[row]] += reward;
    game.scores[2 * this.#theirs[row] + 1]++;
    const index = game.teams.findIndex(([team]) => team === this.#teams[row]);
    if (--game.teams[index][1] > 0) return;
    game.teams.splice(index, 1);
    if (game.ours === this.#teams[row]) game.ours = null;
  }

  #addBirths({ episodeStarts, agents }: Batch): void {
    for (let row = 0; row < this.numEnvs; row++) {
      if (!episodeStarts![row]) continue;
      const { team, game: number } = agents![row]!;
      const world = Math.floor(row / this.#maxAgents);
      if (this.#games[world]?.number !== number) this.#beginGame(world, number);
      const game = this.#games[world];
      const known = game.teams.find(([other]) => other === team);
      if (known) known[1]++;
      else {
        this.#mostTeams = Math.max(this.#mostTeams, game.teams.push([team, 1]));
        if (game.ours === null && game.place-- <= 0) game.ours = team;
      }
      this.hasHadRivals ||= game.teams.length > 1;
      this.#teams[row] = team;
      this.#theirs[row] = team === game.ours ? 0 : 1;
    }
  }

  #beginGame(world: number, number: number): void {
    const { scores, among } = this.#games[world] ?? {};
    // With more teams than were known, some places were not on offer, and the game would bias the score.
    if (scores && !(among < this.#mostTeams))
      this.#rivals.settle?.(world, scores[0] / (scores[1] || 1) - scores[2] / (scores[3] || 1));
    const place = (world + number) % this.#mostTeams;
    this.#games[world] = {
      number,
      place,
      among: this.#mostTeams,
      ours: null,
      teams: [],
      scores: [0, 0, 0, 0],
    };
  }

  /** Gives our view. */
  #split(observations: Batch): Batch {
    const { space, size, columns, origin, acting, episodeStarts } = observations;
    [this.#ourView, this.#theirView] = [0, 1].map((side) => {
      const view = new Batch(space, size, columns).standFor(observations);
      view.origin = origin;
      view.acting = acting!.map((isActing, row) => (this.#theirs[row] === side ? isActing : 0));
      view.episodeStarts = episodeStarts!.map((isNew, row) => isNew && this.#theirs[row] === side);
      return view;
    });
    return this.#ourView;
  }
}

/** Whether some teams of these worlds are played by others than the model. */
export function hasOpponent(env: VecEnv): boolean {
  return allLayersOf(env).some((layer) => layer instanceof VecOpponents);
}
