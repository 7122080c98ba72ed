import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as shardid from "pg-shardid";

/**
 * @param {string} call
 * @param {unknown[]} values
 * @returns {Promise<string>}
 */
async function outcome(call, values) {
  const name = call.replace(/^id_/, "").replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  if (/public|crypt/.test(call)) values.push(Buffer.from(String(values.pop()), "hex"));
  if (call === "id_floor") values[0] = new Date(Number(values[0]));
  try {
    const result = await Reflect.get(shardid, name)(...values);
    if (call === "id_decode") return `[${result.createdAt?.getTime() ?? null}, ${result.shard}, ${result.sequence}]`;
    return result instanceof Date ? String(result.getTime()) : result;
  } catch (error) {
    if (error instanceof shardid.ShardIdError) return `error ${error.code}`;
    throw error;
  }
}

test("every vector", async () => {
  const lines = readFileSync(new URL("../../vectors.jsonl", import.meta.url), "utf8")
    .trim()
    .split("\n");
  assert.ok(lines.length > 100);
  for (const line of lines) {
    const [call, ...values] = JSON.parse(line);
    const expected = values.pop();
    assert.equal(await outcome(call, values), expected, line);
  }
});

test("an ID is a string, a BigInt or an exact number, and never a rounded one", () => {
  const { createdAt, shard, sequence } = shardid.decode("11637205501278089");
  assert.deepEqual(shardid.decode(11637205501278089n), { createdAt, shard, sequence });
  assert.equal(shardid.decode(2 ** 53 - 1, "js53").shard, 31);
  for (const number of [Number("11637205501278089"), 2 ** 53, 1.5, NaN]) {
    assert.throws(() => shardid.toBase32(number), /no exact ID/);
  }
});

test("a missing argument is not read as a word", async () => {
  const nothing = JSON.parse("null");
  assert.throws(() => shardid.toPrefixed(1, nothing), TypeError);
  assert.throws(() => shardid.fromShortcode(nothing), TypeError);
  await assert.rejects(shardid.toPublic(1, "cus", JSON.parse('"0123456789abcdef"')), /a key is a Uint8Array/);
});

test("an argument of the wrong type is named", () => {
  for (const layout of ["0", "null", '{"layout": "js53"}']) {
    assert.throws(() => shardid.decode("1", JSON.parse(layout)), /the layout must be a string/);
  }
  assert.throws(() => shardid.decode(JSON.parse("null")), /the ID must be a string, not null/);
  assert.throws(() => shardid.makeOtid(JSON.parse("0")), /the time must be a Date/);
});

test("OTIDs have their time and 22 random bits", () => {
  const time = new Date("2026-01-01T00:03:04.005Z");
  const otids = Array.from({ length: 200 }, () => BigInt(shardid.makeOtid(time)));
  for (const otid of otids) assert.deepEqual(shardid.otidTime(otid), time);
  for (let bit = 0n; bit < 22n; bit++) assert.equal(new Set(otids.map((otid) => (otid >> bit) & 1n)).size, 2);
  for (const unixMs of [-1, 2 ** 41, NaN])
    assert.throws(() => shardid.makeOtid(new Date(unixMs)), shardid.ShardIdError);
});
