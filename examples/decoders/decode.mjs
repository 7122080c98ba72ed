export const INSTAGRAM = { epochMs: 1314220021721n, timeBits: 41n, shardBits: 13n, sequenceBits: 10n };

/** @param {string | bigint} value */
export function decode(value, { epochMs, timeBits, shardBits, sequenceBits } = INSTAGRAM) {
  if (typeof value === "number") throw new TypeError(`${value} may be rounded: pass a string`);
  const id = /^\d+$/.test(String(value)) ? BigInt(value) : -1n;
  const time = id >> (shardBits + sequenceBits);
  if (id >> 63n || time >> timeBits) throw new RangeError(`"${value}" is not an ID of this layout`);
  return {
    unixMs: Number(epochMs + time),
    shard: Number((id >> sequenceBits) % 2n ** shardBits),
    sequence: Number(id % 2n ** sequenceBits),
  };
}
