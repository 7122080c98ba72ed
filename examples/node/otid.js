import { randomInt } from "node:crypto";

const RANDOM_BITS = 22;

/**
 * @param {Date} createdAt
 * @returns {string} digits, because a number would be rounded and JSON has no BigInt
 */
export function makeOtid(createdAt) {
  const time = BigInt(createdAt.getTime()) << BigInt(RANDOM_BITS);
  return String(time | BigInt(randomInt(2 ** RANDOM_BITS)));
}
