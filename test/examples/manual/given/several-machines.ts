import "./my-env.js";
import { space as searched } from "./objective.js";

export const space = searched;
