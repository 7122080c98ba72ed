// IDs as digits of an alphabet, most significant first.

import { checkedId, type Id, Input, MAX_ID, OUT_OF_RANGE, ShardIdError } from "./input.js";

export const CROCKFORD = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
export const URL_SAFE = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

export function spell(alphabet: string, number: bigint, length: number): string {
  const radix = BigInt(alphabet.length);
  return Array.from({ length }, (_, n) => alphabet[Number((number / radix ** BigInt(length - 1 - n)) % radix)]).join(
    "",
  );
}

export function read(alphabet: string, typed: Input, code: string, shortest: number, longest = shortest): bigint {
  let number = 0n;
  for (const symbol of code) {
    const digit = alphabet.indexOf(symbol);
    if (digit < 0) throw typed.invalid(`the character ${JSON.stringify(symbol)} is not one of its digits`);
    number = number * BigInt(alphabet.length) + BigInt(digit);
  }
  if (code.length < shortest || code.length > longest) {
    throw typed.invalid(`its length is ${code.length}, and must be ${shortest < longest ? "at most " : ""}${longest}`);
  }
  return number;
}

// toUpperCase alone would also turn some letters past ASCII into digits.
const upper = (text: string): string => text.replace(/[a-z]/g, (letter) => letter.toUpperCase());

export function readBase32(typed: Input, code: string, length: number): bigint {
  return read(CROCKFORD, typed, upper(code).replace(/[IL]/g, "1").replaceAll("O", "0").replaceAll("-", ""), length);
}

export function within63Bits(typed: Input, number: bigint): string {
  if (number > MAX_ID) throw typed.invalid("its value takes more than the 63 bits of an ID", OUT_OF_RANGE);
  return String(number);
}

export function checkPrefix(prefix: string): void {
  if (typeof prefix !== "string") throw new TypeError(`a prefix is a string, not ${typeof prefix}`);
  if (!/^[a-z]([a-z_]{0,30}[a-z])?$/.test(prefix)) {
    throw new ShardIdError(
      `invalid prefix ${JSON.stringify(prefix.slice(0, 64))}: a prefix is 1 to 32 of a-z and inner _`,
    );
  }
}

export function afterPrefix(typed: Input, prefix: string): string {
  const start = typed.text.lastIndexOf("_") + 1;
  if (upper(typed.text.slice(0, start)) !== upper(`${prefix}_`)) throw typed.invalid(`its prefix must be ${prefix}`);
  return typed.text.slice(start);
}

/** 13 characters of Crockford's base32, which sort as the IDs do. */
export function toBase32(id: Id): string {
  return spell(CROCKFORD, checkedId(id), 13);
}

/** Takes either case, hyphens, and I, L and O for the digits that they look like. */
export function fromBase32(code: string): string {
  const typed = new Input("base32 ID", code);
  return within63Bits(typed, readBase32(typed, typed.text, 13));
}

/** The prefix, an underscore, and the base32 form in lower case. */
export function toPrefixed(id: Id, prefix: string): string {
  checkPrefix(prefix);
  return `${prefix}_${toBase32(id).toLowerCase()}`;
}

/** The ID of a code that has this prefix. */
export function fromPrefixed(code: string, prefix: string): string {
  checkPrefix(prefix);
  const typed = new Input("prefixed ID", code);
  return within63Bits(typed, readBase32(typed, afterPrefix(typed, prefix), 13));
}

/** Instagram's shortcode, of up to 11 characters. */
export function toShortcode(id: Id): string {
  return spell(URL_SAFE, checkedId(id), 11).replace(/^A+(?=.)/, "");
}

/** The ID of a shortcode. */
export function fromShortcode(code: string): string {
  const typed = new Input("shortcode", code);
  return within63Bits(typed, read(URL_SAFE, typed, typed.text, 1, 11));
}
