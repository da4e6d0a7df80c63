/**
 * The modules of trading, Redis, import, export, tuning and viewing. Every evaluation does check a
 * model's provenance, so that none misreads a market.
 */
export const OPTIONAL_PARTS =
  /^(vec-env\/trading\/(?!provenance)|(trading|distributed|interop|tuning|viewing)\/)|bullmq|ioredis|d3-|protobufjs/;
