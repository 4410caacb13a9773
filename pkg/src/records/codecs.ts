import type { Schema } from "../api/schema.js";
import type { Codec } from "../api/topic.js";
import { describe, isBytes, mustBe, tagOf, wellFormed } from "../base/check.js";
import { invalid, messageOf } from "../base/error.js";
import { validate } from "../base/schema.js";
import { decodeStrictly, encoder } from "./utf8.js";

/** JSON text. It refuses, at any depth, what JSON would lose: Map, Set, typed arrays, NaN, the infinities, functions. */
// biome-ignore lint/suspicious/noExplicitAny: it has to suit a topic of any type
export const json: Codec<any> = {
  encode(value) {
    let encoded: string;
    try {
      encoded = JSON.stringify(value);
    } catch (cause) {
      throw invalid(`The value cannot be written as JSON (${messageOf(cause)}). Change it, or the codec.`, cause);
    }
    // Only now is the value known to have no cycle.
    refuseLosses(value);
    return encoded;
  },
  decode: (bytes) => JSON.parse(decodeStrictly(bytes)),
};

/** Strings, as UTF-8. */
export const text: Codec<string> = {
  encode(value) {
    if (typeof value === "string") return value;
    throw mustBe("A value for the text codec", "a string", value);
  },
  decode: decodeStrictly,
};

/** Bytes, as they are. */
export const bytes: Codec<Uint8Array<ArrayBuffer>> = {
  encode(value) {
    if (isBytes(value)) return value;
    throw mustBe("A value for the bytes codec", "a Uint8Array", value);
  },
  decode: (value) => value,
};

/** @internal */
export function checkCodec<V>(value: unknown, name: string): Codec<V> {
  const { encode, decode } = (value ?? {}) as Partial<Codec<V>>;
  if (typeof encode === "function" && typeof decode === "function") return value as Codec<V>;
  throw mustBe(name, "an object with encode and decode", value);
}

/**
 * `codec`, for the values that fit `schema`. A value is checked as it will be read back, so none is stored that a
 * reader would refuse, and the schema's transforms run once, on the way out.
 * @internal
 */
export function withSchema<V>(codec: Codec<unknown>, schema: Schema<V>): Codec<V> {
  return {
    encode(value) {
      const encoded = codec.encode(value);
      const stored = typeof encoded === "string" ? encoder.encode(encoded) : new Uint8Array(encoded);
      validate(schema, codec.decode(stored), "The value, as its codec would store it,");
      return encoded;
    },
    decode: (stored) => validate(schema, codec.decode(stored), "The value"),
  };
}

function refuseLosses(value: unknown): void {
  if (typeof value === "string" || typeof value === "boolean" || value === null || Number.isFinite(value)) return;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) refuseLosses(value[index]);
    return;
  }
  if (typeof value !== "object" || ArrayBuffer.isView(value)) throw lost(value);
  const fields = value as Record<string, unknown>;
  if (typeof fields.toJSON === "function") {
    // It has chosen its own form. Only an invalid Date chooses to be nothing.
    if (tagOf(value) === "Date" && Number.isNaN(Number(value))) throw lost(value);
    return;
  }
  if (fields.constructor !== Object) {
    if (tagOf(value) !== "Object") throw lost(value);
    // The text of `JSON.rawJSON` is the only one that is not escaped.
    if (!fields.constructor && typeof fields.rawJSON === "string") wellFormed(fields.rawJSON, "Raw JSON");
  }
  for (const key in fields) {
    const field = fields[key];
    // A field that is undefined reads back as undefined.
    if (typeof field !== "string" && field !== undefined) refuseLosses(field);
  }
}

function lost(value: unknown): Error {
  return invalid(`The value holds ${describe(value)}, which JSON would lose. Convert it, or use another codec.`);
}
