// How time, shard and sequence are packed into an ID.

import { checkedId, type Id, Input, MAX_ID, ShardIdError, wrongType } from "./input.js";

/** The widths of an ID's fields, and the epoch of its time in Unix milliseconds. */
export interface Layout {
  readonly timeBits: number;
  readonly shardBits: number;
  readonly sequenceBits: number;
  readonly epochMs: number;
}

/** The fields of an ID. An old serial key has no time. */
export interface Parts {
  createdAt: Date | null;
  shard: number;
  sequence: number;
}

export const PRESETS = new Map<string, Layout>([
  ["instagram", { timeBits: 41, shardBits: 13, sequenceBits: 10, epochMs: 1314220021721 }],
  ["twitter", { timeBits: 41, shardBits: 10, sequenceBits: 12, epochMs: 1288834974657 }],
  ["discord", { timeBits: 42, shardBits: 10, sequenceBits: 12, epochMs: 1420070400000 }],
  ["mastodon", { timeBits: 48, shardBits: 0, sequenceBits: 16, epochMs: 0 }],
  ["tsid", { timeBits: 42, shardBits: 10, sequenceBits: 12, epochMs: 1577836800000 }],
  ["pgedge", { timeBits: 41, shardBits: 10, sequenceBits: 12, epochMs: 1672531200000 }],
  ["js53", { timeBits: 41, shardBits: 5, sequenceBits: 7, epochMs: 1577836800000 }],
]);

const TIMESTAMP =
  /^(\d{4})[-/](\d\d?)[-/](\d\d?)(?: *z|[t ]+(\d\d?):(\d\d?)(?::(\d\d?)(?:[.,](\d{1,3})0*)?)? *(?:z|([-+]\d\d)(?::?(\d\d))?))?$/;

/** Reads a preset's name, `preset@epoch` or `time/shard/sequence@epoch`, as SQL does. */
export function parseLayout(text: string): Layout {
  const typed = new Input("layout", text);
  const [head = "", epoch] = typed.text.toLowerCase().split(/ *@ *(.*)/);
  const preset = PRESETS.get(head);
  if (preset) return { ...preset, epochMs: epoch === undefined ? preset.epochMs : readEpoch(typed, epoch) };
  if (!/^\d+ *\/ *\d+ *\/ *\d+$/.test(head)) {
    throw typed.invalid(`write one of ${[...PRESETS.keys()].join(", ")}, or as in 41/13/10@2026-01-01`);
  }
  const [timeBits = 0, shardBits = 0, sequenceBits = 0] = head.split("/").map(Number);
  if (timeBits < 1 || timeBits > 52 || Math.max(shardBits, sequenceBits) > 31) {
    throw typed.invalid("the time takes 1 to 52 bits, and the shard and the sequence at most 31");
  }
  if (timeBits + shardBits + sequenceBits > 64) throw typed.invalid("the widths add up to more than 64 bits");
  return { timeBits, shardBits, sequenceBits, epochMs: readEpoch(typed, epoch ?? "") };
}

function readEpoch(typed: Input, text: string): number {
  const isNumber = /^\d+$/.test(text);
  const unixMs = isNumber ? Number(text) : readTimestamp(text);
  if (Number.isNaN(unixMs))
    throw typed.invalid("the epoch is a date, a timestamp with an offset, or Unix milliseconds");
  if (isNumber && ((unixMs > 0 && unixMs < Date.UTC(1980, 0)) || (unixMs >= 19e12 && unixMs < 21e12))) {
    throw typed.invalid("the epoch looks like seconds, or a date in one number: write YYYY-MM-DD");
  }
  if (unixMs < 0 || unixMs >= Date.UTC(10000, 0)) throw typed.invalid("the epoch is outside the years 1970 to 9999");
  return unixMs;
}

function readTimestamp(text: string): number {
  const found = TIMESTAMP.exec(text.replace(/utc|gmt/, "z"));
  if (!found) return NaN;
  const [year, month, day, hour, minute, second] = found.slice(1, 7).map((part = "") => part.padStart(2, "0"));
  const [fraction = "", offsetHours = "+00", offsetMinutes = "00"] = found.slice(7);
  const local = `${year}-${month}-${day}T${hour}:${minute}:${second}.${fraction.padEnd(3, "0")}`;
  // Date reads 30 February as a day in March.
  return new Date(`${local}Z`).toJSON() === `${local}Z` ? Date.parse(`${local}${offsetHours}:${offsetMinutes}`) : NaN;
}

function packing(given: Layout | string) {
  const layout = typeof given === "string" ? parseLayout(given) : given;
  if (![layout?.timeBits, layout?.shardBits, layout?.sequenceBits, layout?.epochMs].every(Number.isInteger)) {
    const error = wrongType("layout", 'a string such as "js53", or a result of parseLayout', given);
    if (typeof given === "number") error.message += ". Array.map passes an index: write ids.map((id) => decode(id))";
    throw error;
  }
  const shift = layout.shardBits + layout.sequenceBits;
  return { ...layout, shift: BigInt(shift), maxId: 2n ** BigInt(Math.min(63, layout.timeBits + shift)) - 1n };
}

function unixMsOf(time: Date): number {
  if (typeof time?.getTime !== "function") throw wrongType("time", "a Date", time);
  if (Number.isNaN(time.getTime())) throw new ShardIdError("the time is an invalid Date");
  return time.getTime();
}

/** The time, shard and sequence number of an ID. */
export function decode(value: Id, layout: Layout | string = "instagram"): Parts {
  const id = checkedId(value);
  const { epochMs, timeBits, shardBits, sequenceBits, shift, maxId } = packing(layout);
  if (id > maxId) throw new ShardIdError(`id ${id} is out of range: this layout has IDs 0 to ${maxId}`);
  const time = Number(id >> shift);
  const isOtid = `${timeBits}/${shardBits}/${sequenceBits}@${epochMs}` === "41/0/22@0";
  const isOldKey = id < 2n ** 40n && time < 3_600_000 && !isOtid;
  return {
    createdAt: isOldKey ? null : new Date(epochMs + time),
    shard: Number(BigInt.asUintN(shardBits, id >> BigInt(sequenceBits))),
    sequence: Number(BigInt.asUintN(sequenceBits, id)),
  };
}

/** The lowest ID of a millisecond, as a bound for queries. */
export function floor(createdAt: Date, layout: Layout | string = "instagram"): string {
  const { epochMs, shift, maxId } = packing(layout);
  const id = BigInt(Math.max(0, unixMsOf(createdAt) - epochMs)) << shift;
  const end = maxId < MAX_ID ? maxId + 1n : MAX_ID;
  return String(id < end ? id : end);
}

/** An OTID: a time, by default the present, and 22 random bits. */
export function makeOtid(createdAt = new Date()): string {
  const unixMs = unixMsOf(createdAt);
  if (unixMs < 0 || unixMs >= 2 ** 41) {
    throw new ShardIdError(`createdAt ${createdAt.toISOString()} is out of range: OTIDs run from 1970 to 2039-09-07`);
  }
  const [random = 0] = crypto.getRandomValues(new Uint32Array(1));
  return String((BigInt(unixMs) << 22n) | BigInt(random >>> 10));
}

/** When an OTID was made. */
export function otidTime(otid: Id): Date {
  return new Date(Number(checkedId(otid) >> 22n));
}
