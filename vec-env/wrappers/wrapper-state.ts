import { UsageError, inspect, type Serializable } from "../../core/index.js";

type WrapperState = { wrapper: string; own: Serializable; inner: Serializable };

/** A wrapper's own state together with that of what it wraps. */
export function packState(wrapper: object, own: Serializable, inner: Serializable): WrapperState {
  return { wrapper: wrapper.constructor.name, own, inner };
}

/** Refuses the state of another kind of wrapper, before anything has changed. */
export function unpackState(wrapper: object, state: Serializable): WrapperState {
  const { name } = wrapper.constructor;
  if ((state as WrapperState | undefined)?.wrapper !== name) {
    throw new UsageError(
      `${name} was given the state ${inspect(state)}, which its getState() did not return. ` +
        `Use the same wrappers as when the state was saved.`,
    );
  }
  return state as WrapperState;
}
