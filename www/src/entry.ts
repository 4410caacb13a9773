// What the page and its workers store in the partition.

export const TOPIC = "account";

/** In dollars. The bank fills the account to `FULL`, which covers one payment and not two. */
export const PRICE = 60;
export const FULL = 100;

export interface Entry {
  /** A producer's letter, `BANK` or `VISITOR`. */
  by: string;
  amount?: number;
  text?: string;
  epoch?: number | undefined;
}

/** The key names one intended write, so a key that is stored twice is a doubled write. */
export interface Keyed {
  key: string;
  value: Entry;
}

export const BANK = "Bank";
export const VISITOR = "You";

/** The key of a numbered write, such as `A#3`. */
export const keyOf = (series: string, number: number | string) => `${series}#${number}`;

/** The number in a key that `keyOf` made. */
export const numberIn = (key: string | null) => key?.match(/#([\d.]+)/)?.[1];
