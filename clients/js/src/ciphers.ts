// The text forms that hide an ID under a key of 16 or 32 bytes. They return promises, as Web Crypto does.

import { checkedId, type Id, Input, MAX_ID, ShardIdError } from "./input.js";
import { afterPrefix, checkPrefix, CROCKFORD, read, readBase32, spell, URL_SAFE, within63Bits } from "./text-forms.js";

// FF1's block P, for radix 64, 11 digits and no tweak.
const FF1_HEADER = 0x0102010000400a050000000b00000000n;
const FF1_ROUNDS = [0n, 1n, 2n, 3n, 4n, 5n, 6n, 7n, 8n, 9n];

function bytesOf(...blocks: bigint[]): Uint8Array<ArrayBuffer> {
  const halves = blocks.flatMap((block) => [block >> 64n, block]);
  const bytes = new DataView(new ArrayBuffer(halves.length * 8));
  halves.forEach((half, n) => bytes.setBigUint64(n * 8, half));
  return new Uint8Array(bytes.buffer);
}

function firstBlock(buffer: ArrayBuffer): bigint {
  const bytes = new DataView(buffer);
  return (bytes.getBigUint64(0) << 64n) | bytes.getBigUint64(8);
}

/** AES on one block, as a number. Make it first: swapped arguments must not show the key. */
async function aesWith(bytes: Uint8Array) {
  if (!ArrayBuffer.isView(bytes)) throw new TypeError('a key is a Uint8Array, such as Buffer.from(key, "hex")');
  if (bytes.length !== 16 && bytes.length !== 32) {
    throw new ShardIdError(`a key of ${bytes.length} bytes is not allowed: a key has 16 or 32`);
  }
  const key = await crypto.subtle.importKey("raw", new Uint8Array(bytes), "AES-CBC", false, ["encrypt", "decrypt"]);
  // Web Crypto has no bare AES. CBC from an IV of zeroes is that in its first block, and pads with a second.
  const cbc = { name: "AES-CBC", iv: bytesOf(0n) };
  const padding = 0x10101010101010101010101010101010n;
  const forwards = async (block: bigint) => firstBlock(await crypto.subtle.encrypt(cbc, key, bytesOf(block)));
  const backwards = async (block: bigint) =>
    firstBlock(await crypto.subtle.decrypt(cbc, key, bytesOf(block, await forwards(block ^ padding))));
  return { encrypt: forwards, decrypt: backwards };
}

async function checkOf(prefix: string): Promise<bigint> {
  checkPrefix(prefix);
  return firstBlock(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(prefix))) >> 64n;
}

/** The prefix, an underscore, and 26 characters that hide the ID and detect any change. */
export async function toPublic(id: Id, prefix: string, key: Uint8Array): Promise<string> {
  const aes = await aesWith(key);
  const check = await checkOf(prefix);
  return `${prefix}_${spell(CROCKFORD, await aes.encrypt((checkedId(id) << 64n) | check), 26).toLowerCase()}`;
}

/** The ID of a public ID in any letter case. A typo, another key or another prefix fails. */
export async function fromPublic(code: string, prefix: string, key: Uint8Array): Promise<string> {
  const aes = await aesWith(key);
  const check = await checkOf(prefix);
  const typed = new Input("public ID", code);
  const block = readBase32(typed, afterPrefix(typed, prefix), 26);
  const plain = await aes.decrypt(block);
  if (block >> 128n || BigInt.asUintN(64, plain) !== check || plain >> 64n > MAX_ID) {
    throw typed.invalid("it was mistyped, or made with another key or another prefix");
  }
  return String(plain >> 64n);
}

/** The halves are the first 5 digits and the last 6. A round adds to one, or backwards takes from it. */
async function ff1(aes: Awaited<ReturnType<typeof aesWith>>, number: bigint, sign: 1n | -1n): Promise<bigint> {
  let [high, low] = [number >> 36n, BigInt.asUintN(36, number)];
  const header = await aes.encrypt(FF1_HEADER);
  for (const step of FF1_ROUNDS) {
    const round = sign > 0n ? step : 9n - step;
    const term = sign * ((await aes.encrypt(header ^ ((round << 40n) | (round % 2n ? high : low)))) >> 32n);
    if (round % 2n) low = BigInt.asUintN(36, low + term);
    else high = BigInt.asUintN(30, high + term);
  }
  return (high << 36n) | low;
}

/** 11 URL-safe characters that hide the ID. They have no check, so prefer `toPublic`. */
export async function encrypt(id: Id, key: Uint8Array): Promise<string> {
  return spell(URL_SAFE, await ff1(await aesWith(key), checkedId(id), 1n), 11);
}

/** The ID that `encrypt` hid with this key. */
export async function decrypt(code: string, key: Uint8Array): Promise<string> {
  const aes = await aesWith(key);
  const typed = new Input("encrypted ID", code);
  return within63Bits(typed, await ff1(aes, read(URL_SAFE, typed, typed.text, 11), -1n));
}
