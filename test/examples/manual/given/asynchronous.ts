import "./my-env.js";
