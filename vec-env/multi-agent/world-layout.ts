import { maskLength } from "../../core/acting/action-masks.js";
import { Box, Dict, EnvError, inspect, spaceFromJson } from "../../core/index.js";
import type { Dtype, Space, SpaceJson } from "../../core/index.js";
import { COUNT, allows } from "../../core/options/index.js";
import { isSpace } from "../../core/spaces/index.js";
import type { MultiAgentEnv } from "./multi-agent-env.js";

/** A role as plain data, which a worker can send. A world without roles has one, with no name. */
export type RoleJson = {
  name: string;
  observationSpace: SpaceJson;
  actionSpace: SpaceJson;
  maxAgents: number;
  /** Flags in one action mask; 0 without any. */
  maskSize: number;
};

/** Where a role's agents lie in a world's seats and in its packed columns. */
export interface RoleLayout extends Omit<RoleJson, "observationSpace" | "actionSpace"> {
  readonly observationSpace: Space;
  readonly actionSpace: Space;
  /** Its first seat, and the one after its last. */
  readonly seats: readonly [number, number];
  /** The first of its observation's leaves. Its masks, if it has any, follow them. */
  readonly observationColumn: number;
  readonly maskColumn: number;
  readonly actionColumn: number;
}

/** The columns that come before the roles', each with an element for every seat. */
export const [REWARDS, ACTING] = [0, 1];

/**
 * A whole world as one observation and one action: a column for each leaf of each role, with a row
 * for each seat. So the rows of many worlds, end to end, are a Batch of agents as they lie.
 */
export class WorldLayout {
  readonly roles: readonly RoleLayout[];
  readonly seats: number;
  readonly observationSpace: Dict;
  readonly actionSpace: Dict;

  constructor(roles: readonly RoleJson[]) {
    this.seats = roles.reduce((sum, { maxAgents }) => sum + maxAgents, 0);
    const observations = [column(this.seats, "float64"), column(this.seats, "uint8")];
    const actions: Box[] = [];
    let first = 0;
    this.roles = roles.map((role) => {
      const { maxAgents, maskSize } = role;
      const add = (columns: Box[], { leaves }: Space): number =>
        columns.push(...leaves.map(({ space }) => column(maxAgents * space.size, space.dtype))) -
        leaves.length;
      const observationSpace = spaceFromJson(role.observationSpace);
      const actionSpace = spaceFromJson(role.actionSpace);
      const observationColumn = add(observations, observationSpace);
      const maskColumn = observations.length;
      if (maskSize > 0) observations.push(column(maxAgents * maskSize, "uint8"));
      const places = { observationColumn, maskColumn, actionColumn: add(actions, actionSpace) };
      const seats = [first, (first += maxAgents)] as const;
      return { ...role, observationSpace, actionSpace, seats, ...places };
    });
    this.observationSpace = inOrder(observations);
    this.actionSpace = inOrder(actions);
  }
}

/** Checks what a world declares. */
export function rolesOf(world: MultiAgentEnv): RoleJson[] {
  const { roles } = world;
  if (!roles !== (typeof world.role !== "function") || (roles && Object.keys(roles).length === 0)) {
    throw new EnvError(
      "A world with roles needs both roles, such as { hunter: {}, prey: {} }, and a method " +
        "role(id) that names one of them.",
    );
  }
  return Object.entries(roles ?? { "": {} }).map(([name, role]) => {
    const {
      observationSpace = world.observationSpace,
      actionSpace = world.actionSpace,
      maxAgents = world.maxAgents,
    } = role ?? {};
    const whose = name ? `The role "${name}"` : "The world";
    if (!allows(COUNT, maxAgents)) {
      throw new EnvError(
        `${whose} has maxAgents: ${inspect(maxAgents)}, which must be a whole number, 1 or more.`,
      );
    }
    if (!isSpace(observationSpace) || !isSpace(actionSpace))
      throw new EnvError(`${whose} needs two spaces, such as new Discrete(2).`);
    // Beside a role that chooses, there may be one that steers.
    const isContinuous = actionSpace.leaves.every(({ space }) => space.type === "Box");
    const isMasked = typeof world.actionMask === "function" && !(roles && isContinuous);
    return {
      name,
      observationSpace: observationSpace.toJSON(),
      actionSpace: actionSpace.toJSON(),
      maxAgents,
      maskSize: isMasked ? maskLength(actionSpace) : 0,
    };
  });
}

/** Its bounds mean nothing. */
function column(size: number, dtype: Dtype): Box {
  return new Box({ low: 0, high: 0, shape: [size], dtype });
}

function inOrder(columns: readonly Box[]): Dict {
  return new Dict(Object.fromEntries(columns.map((box, i) => [`c${10_000 + i}`, box])));
}
