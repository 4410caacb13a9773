// Repeatable randomness. Free of `node:` imports, so that pages can use it too.

export interface Random {
  /** An integer from 0 up to, and not including, `bound`. */
  below(bound: number): number;
  /** Bytes that do not compress. */
  bytes(length: number): Uint8Array<ArrayBuffer>;
}

/** Marsaglia's xorshift, from a scrambled `seed` so that neighbouring seeds give unrelated series. */
export function seeded(seed: number): Random {
  let state = Math.imul(seed + 1, 0x9e3779b1) | 1;
  const next = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return state >>> 0;
  };
  return {
    below: (bound) => Math.floor((next() / 2 ** 32) * bound),
    bytes(length) {
      const words = new Uint32Array(Math.ceil(length / 4));
      for (let index = 0; index < words.length; index++) words[index] = next();
      return new Uint8Array(words.buffer, 0, length);
    },
  };
}
