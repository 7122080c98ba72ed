// Values from outside, and the error that refuses them.

/** An ID as it is passed in. A number serves only below 2^53. IDs come back as strings of digits. */
export type Id = string | bigint | number;

export const MAX_ID = 2n ** 63n - 1n;
export const OUT_OF_RANGE = "22003";

// Unicode's white space, and the invisible marks that come along with pasted text.
const BLANK = /[\s\u0085\u200b]/g;
const MAX_BYTES = 256;

/** A value that the database would refuse too. `code` is the SQLSTATE that it would give. */
export class ShardIdError extends Error {
  override name = "ShardIdError";

  constructor(
    message: string,
    readonly code = "22023",
  ) {
    super(message);
  }
}

export function wrongType(what: string, expected: string, value: unknown): TypeError {
  return new TypeError(`the ${what} must be ${expected}, not ${value === null ? "null" : typeof value}`);
}

/** Text that is bounded and trimmed. `what` says what it should be, such as "shortcode". */
export class Input {
  readonly text: string;

  constructor(
    private readonly what: string,
    text: string,
  ) {
    if (typeof text !== "string") throw wrongType(what, "a string", text);
    this.text = text.slice(0, MAX_BYTES).replace(BLANK, " ").trim();
    if (new TextEncoder().encode(text).length > MAX_BYTES) throw this.invalid(`it is longer than ${MAX_BYTES} bytes`);
    if (!this.text) throw this.invalid("it is empty");
  }

  invalid(cause: string, code = "22P02"): ShardIdError {
    return new ShardIdError(`invalid ${this.what} ${JSON.stringify(this.text.slice(0, 64))}: ${cause}`, code);
  }
}

/** Any value of a `bigint` column. */
export function exact(id: Id): bigint {
  if (typeof id === "bigint") return id;
  if (typeof id === "number") {
    if (Number.isSafeInteger(id)) return BigInt(id);
    throw new ShardIdError(`the number ${id} is no exact ID: keep IDs as strings, which are not rounded`, OUT_OF_RANGE);
  }
  const digits = new Input("ID", id);
  if (!/^[-+]?\d+$/.test(digits.text)) throw digits.invalid("it is not a decimal number");
  return BigInt(digits.text);
}

export function checkedId(value: Id): bigint {
  const id = exact(value);
  if (id !== BigInt.asIntN(64, id)) throw new ShardIdError(`id ${id} is out of range: an ID has 63 bits`, OUT_OF_RANGE);
  if (id < 0n) throw new ShardIdError(`id ${id} is out of range: an ID is never negative`);
  return id;
}
