export { decrypt, encrypt, fromPublic, toPublic } from "./ciphers.js";
export { type Id, ShardIdError } from "./input.js";
export { decode, floor, type Layout, makeOtid, otidTime, parseLayout, type Parts } from "./layouts.js";
export { fromBase32, fromPrefixed, fromShortcode, toBase32, toPrefixed, toShortcode } from "./text-forms.js";
