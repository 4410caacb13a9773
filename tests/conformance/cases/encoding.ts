// What goes into a record comes out of it.

import { bytes, text } from "fencelog";
import { seeded } from "../../support/random.ts";
import { equal, refused } from "../assert.ts";
import type { Cases } from "../fixture.ts";
import { committed, follow, KiB, placed, range, take, values, valuesOf } from "../records.ts";

const utf8 = (string: string) => new TextEncoder().encode(string);

export const encoding: Cases = {
  async "a record keeps its key, value, headers and timestamp"(fixture) {
    const { topic } = await fixture.tab();
    const sent = { key: "clé", value: { list: [1, null, "🪵"] }, headers: { a: "1", é: "" }, timestamp: 1234 };
    await topic.publish(sent);
    const [{ topic: name, partition, offset, key, value, headers, timestamp }] = await topic.read().toArray();
    equal([name, partition, offset], ["events", 0, 0]);
    equal({ key, value, headers, timestamp }, sent);
  },

  async "a bare record has no key, no headers and the log's time"(fixture) {
    const { topic } = await fixture.tab();
    await topic.publish({ value: 1 });
    const [{ key, headers, timestamp }] = await topic.read().toArray();
    equal({ key, headers, timestamp }, { key: null, headers: {}, timestamp: fixture.now });
  },

  async "timestamps are kept exactly, in any order and over the whole range"(fixture) {
    const { topic } = await fixture.tab();
    const timestamps = [5, Number.MAX_SAFE_INTEGER, 0, 2 ** 31, 2 ** 32 + 1, 4];
    await topic.publish(timestamps.map((timestamp) => ({ value: 0, timestamp })));
    equal(
      (await topic.read().toArray()).map(({ timestamp }) => timestamp),
      timestamps,
    );
  },

  async "raw has the bytes of keys and headers that are not text"(fixture) {
    const { topic } = await fixture.tab();
    const binary = Uint8Array.of(0xff, 0, 0xc0);
    await topic.publish({ key: binary, value: "v", headers: { h: binary } });
    const [{ raw }] = await topic.read().toArray();
    equal(raw, { key: binary, value: utf8('"v"'), headers: [["h", binary]] });
  },

  async "empty is not null, in keys and in values"(fixture) {
    const { topic } = await fixture.tab<string | null>({ codec: text });
    await topic.publish([
      { key: "", value: "" },
      { key: null, value: null },
    ]);
    const [empty, absent] = await topic.read().toArray();
    equal([empty.key, empty.value, empty.raw.value], ["", "", new Uint8Array()]);
    equal([absent.key, absent.value, absent.raw.value], [null, null, null]);
  },

  async "null is a tombstone under every codec, which never sees it"(fixture) {
    const unreachable = () => {
      throw new Error("the codec was given a tombstone");
    };
    const log = await fixture.open();
    for (const options of [{}, { codec: bytes }, { codec: { encode: unreachable, decode: unreachable } }]) {
      const topic = await log.topic<unknown>("events", options);
      const { offset } = await topic.publish({ key: "k", value: null });
      const [record] = await topic.read({ from: offset }).toArray();
      equal([record.value, record.raw.value], [null, null]);
    }
  },

  async "text keeps a byte order mark, NUL and every width of character"(fixture) {
    const { topic } = await fixture.tab({ codec: text });
    const strings = ["\ufeffmarked", "a\0b", "\x7f\x80\u07ff\u0800\uffff", "🪵".repeat(5000), "€".repeat(43)];
    await topic.publish(strings.map((string) => ({ key: string, value: string, headers: { [string]: string } })));
    equal(
      (await topic.read().toArray()).map(({ key, value, headers }) => [key, value, Object.entries(headers)]),
      strings.map((string) => [string, string, [[string, string]]]),
    );
  },

  async "short text comes back whole, wherever in it a character is not ASCII"(fixture) {
    const { topic } = await fixture.tab({ codec: text });
    const strings = [...range(1, 10), 255, 256, 257].flatMap((length) =>
      range(Math.max(length - 9, 0), length).flatMap((at) =>
        [..."\x7f\x80\u0141\u8041"].map((odd) => `${"abcdefg".repeat(40).slice(0, at)}${odd}`.padEnd(length, "z")),
      ),
    );
    await topic.publish(strings.map((value) => ({ value })));
    equal(await values(topic), strings);
  },

  async "a run of small objects comes back whole, whatever interrupts it"(fixture) {
    const log = await fixture.open();
    const random = seeded(2);
    const interruptions = [{}, null, 0, "{", { list: [{}] }, { é: "🪵\n," }, { long: "x".repeat(2 * KiB) }];
    for (const [index, interruption] of interruptions.entries()) {
      const topic = await log.topic<unknown>(`run ${index}`);
      const sent = range(0, 400).map((n) => ({
        key: random.below(2) ? `{"key":${n}}` : null,
        value: n === 350 ? interruption : { n, text: "y".repeat(index === 0 ? 900 : random.below(9)) },
        headers: random.below(2) ? { "{}": `{"header":${n}}` } : ({} as Record<string, string>),
      }));
      await topic.publish(sent);
      equal(
        (await topic.read().toArray()).map(({ key, value, headers }) => ({ key, value, headers })),
        sent,
      );
    }
  },

  async "values that are JSON only beside their neighbours do not decode"(fixture) {
    const log = await fixture.open();
    const good = range(0, 10).map((n) => ({ n }));
    const forgeries = [
      ["{},{}"].map(utf8),
      ['{"a":[{}', "{}]}", "{},{}"].map(utf8),
      ['{"a":[{}', "{}]}", "{},0,{},0,{}"].map(utf8),
      ['{"a":[1]},{}'].map(utf8),
      ['{"a":"', '{"}', "{},{}"].map(utf8),
      ['{"a":1', '"b":2}', "{},{}"].map(utf8),
      [Uint8Array.of(...utf8('{"a":"'), 0xff, ...utf8('"}'))],
    ];
    for (const [index, forgery] of forgeries.entries()) {
      const topic = await log.topic(`forged ${index}`);
      await topic.publish(good.map((value) => ({ value })));
      await (await log.topic(topic.name, { codec: bytes })).publish(forgery.map((value) => ({ value })));
      const { next } = follow(topic);
      for (const value of good) equal(await next(), value);
      await refused(next(), "DECODE_FAILED", { offset: good.length });
    }
  },

  async "values with and without arrays, small and large, come back in any mixture"(fixture) {
    const log = await fixture.open();
    const flat = (n: number) => ({ n, text: "é".repeat(n % 300) });
    const nested = (n: number) => ({ n, items: [[n], { 名: [flat(n)] }], text: "],\n[" });
    const mixtures = [
      nested,
      (n: number) => (n % 700 === 699 ? nested(n) : flat(n)),
      (n: number) => (n % 900 === 20 ? { n, text: "x".repeat(2000) } : nested(n)),
    ];
    for (const [index, make] of mixtures.entries()) {
      const [topic, written] = [await log.topic(`mixture ${index}`), range(0, 2500).map(make)];
      await topic.publish(written.map((value) => ({ value })));
      equal(await values(topic), written);
    }
  },

  async "a lone surrogate in a JSON value is kept, and refused where it would not be escaped"(fixture) {
    const { topic } = await fixture.tab();
    await topic.publish({ value: { text: "é\ud800" } });
    equal(await values(topic), [{ text: "é\ud800" }]);
    const { rawJSON } = JSON as { rawJSON?(text: string): unknown };
    const raw = rawJSON?.('"\ud800"') ?? Object.assign(Object.create(null), { rawJSON: '"\ud800"' });
    await refused(topic.publish({ value: [raw] }), "INVALID_ARGUMENT");
  },

  async "a header may be named like a property of every object"(fixture) {
    const { topic } = await fixture.tab();
    const entries = [
      ["__proto__", "a"],
      ["constructor", "b"],
    ];
    await topic.publish({ value: 0, headers: Object.fromEntries(entries) });
    const [{ headers }] = await topic.read().toArray();
    equal(Object.entries(headers), entries);
  },

  async "bytes of every size come back whole"(fixture) {
    const { topic } = await fixture.tab({ codec: bytes });
    const random = seeded(1);
    const edges = [64, 128, 8 * KiB, 16 * KiB, 32 * KiB, 64 * KiB, 512 * KiB, 1024 * KiB];
    const sent = [0, ...edges.flatMap((edge) => [edge - 1, edge, edge + 1])].map(random.bytes);
    for (const value of sent) await topic.publish({ value });
    await topic.publish(sent.map((value) => ({ value })));
    equal(await values((await fixture.tab({ codec: bytes })).topic), [...sent, ...sent]);
  },

  async "a view stores its own bytes and not its buffer's"(fixture) {
    const { topic } = await fixture.tab({ codec: bytes });
    const view = Uint8Array.from(range(0, 10)).subarray(3, 5);
    await topic.publish({ key: view, value: view });
    const [{ value, raw }] = await topic.read().toArray();
    equal([value, raw.key], [Uint8Array.of(3, 4), Uint8Array.of(3, 4)]);
  },

  async "records are copied at the call"(fixture) {
    const { log, topic } = await fixture.tab();
    const blobs = await log.topic("blobs", { codec: bytes });
    const buffer = Uint8Array.of(1);
    const record = { key: buffer, value: { n: 1 }, headers: { h: buffer } };
    const records = [record];
    const options = { expectedOffset: 0 };
    const calls = [topic.publish(records, options), log.publishAll([{ topic: blobs, records: [{ value: buffer }] }])];
    buffer[0] = record.value.n = options.expectedOffset = 2;
    records.push(record);
    await Promise.all(calls);

    const one = Uint8Array.of(1);
    equal(
      (await topic.read().toArray()).map(({ raw }) => raw),
      [{ key: one, value: utf8('{"n":1}'), headers: [["h", one]] }],
    );
    equal(await values(blobs), [one]);
  },

  async "bytes that were read belong to the reader"(fixture) {
    const { topic } = await fixture.tab({ codec: bytes });
    for (const size of [10, 100 * KiB]) {
      const { offset } = await topic.publish({ value: new Uint8Array(size).fill(1) });
      const [scribbled] = await values(topic, { from: offset });
      scribbled.fill(2);
      equal(await values(topic, { from: offset }), [new Uint8Array(size).fill(1)]);
      equal(scribbled, new Uint8Array(size).fill(2));
    }
  },

  async "a codec belongs to the handle, and may reuse its buffer"(fixture) {
    const scratch = new Uint8Array(1);
    const codec = { encode: (value: number) => scratch.fill(value), decode: ([byte]: Uint8Array) => byte };
    const { log, topic } = await fixture.tab({ codec });
    await topic.publish([{ value: 0x31 }, { value: 0x32 }]);
    equal(await values(await log.topic("events")), [1, 2]);
    equal(await values(topic), [0x31, 0x32]);
  },

  async "a codec may itself publish while it encodes"(fixture) {
    const { log, topic: audit } = await fixture.tab();
    const audited: Promise<unknown>[] = [];
    const encode = (value: string) => {
      audited.push(audit.publish({ value: `saw ${value}` }));
      return value;
    };
    const topic = await log.topic("audited", { codec: { encode, decode: text.decode } });
    await topic.publish([{ value: "a" }, { value: "b" }]);
    await Promise.all(audited);
    equal(await values(topic), ["a", "b"]);
    equal(await values(audit), ["saw a", "saw b"]);
  },

  async "a reader gets what precedes a record that does not decode, and can step past it"(fixture) {
    const { log, topic } = await fixture.tab();
    await (await log.topic("events", { codec: text })).publish([{ value: "0" }, { value: "{" }, { value: "2" }]);
    const seen: unknown[] = [];
    const reading = async () => {
      for await (const { value } of topic.read()) seen.push(value);
    };
    await refused(reading(), "DECODE_FAILED", { topic: "events", partition: 0, offset: 1 });
    equal(seen, [0]);
    equal(await placed(topic, { from: 2 }), [[2, 2]]);
  },

  async "a consumer never skips a record that does not decode, unless it seeks past it"(fixture) {
    const { log, topic } = await fixture.tab();
    await (await log.topic("events", { codec: text })).publish([{ value: "0" }, { value: "{" }, { value: "2" }]);
    const consumer = await log.consumer({ group: "readers", topics: [topic] });
    equal(valuesOf(await consumer.poll()), [0]);
    await refused(consumer.poll(), "DECODE_FAILED", { topic: "events", partition: 0, offset: 1 });
    await consumer.commit();
    equal(await committed(log, "readers"), 1);
    await consumer.seek(topic, 0, 2);
    equal(valuesOf(await take(consumer, 1)), [2]);
    await consumer.commit();
    equal(await committed(log, "readers"), 3);
  },

  async "bytes that are not UTF-8 do not decode as text or JSON"(fixture) {
    const { log, topic } = await fixture.tab({ codec: bytes });
    await topic.publish({ value: Uint8Array.of(0x22, 0xff, 0x22) });
    await refused(values(await log.topic("events", { codec: text })), "DECODE_FAILED", { offset: 0 });
    await refused(values(await log.topic("events")), "DECODE_FAILED", { offset: 0 });
  },
};
