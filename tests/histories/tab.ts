// Plays one tab's steps on a real handle, awaiting nothing, and notes each call in the history.

import type { Log, Producer, Topic, Transaction } from "fencelog";
import { KiB, numbered, padded, range } from "../conformance/records.ts";
import { Consumers } from "./consumers.ts";
import type { Attempt, Call, History, Seen, Write } from "./history.ts";
import { type Action, PARTITIONS } from "./steps.ts";

/** Enough to go straight to a segment. */
const LARGE_BYTES = 40 * KiB;

export interface Topics {
  events: Topic<string>;
  copies: Topic<string>;
  series: Topic<number>;
}

export async function openTopics(log: Log): Promise<Topics> {
  return {
    events: await log.topic("events", { partitions: PARTITIONS }),
    copies: await log.topic("copies", { partitions: PARTITIONS }),
    series: await log.topic("series"),
  };
}

export class Tab {
  readonly log: Log;
  readonly consumers: Consumers;
  readonly #topics: Topics;
  readonly #history: History;
  #producer: Producer;
  #open: { transaction: Transaction; attempt: Attempt; producer: Producer } | undefined;
  /** Where it guesses that each partition ends, counting what it has queued. */
  readonly #ends = range(0, PARTITIONS).map(() => 0);
  #sequence = 0;

  static async on(log: Log, history: History): Promise<Tab> {
    try {
      const topics = await openTopics(log);
      return new Tab(log, topics, await log.producer(), await Consumers.on(log, topics, history), history);
    } catch (error) {
      await log.close();
      throw error;
    }
  }

  private constructor(log: Log, topics: Topics, producer: Producer, consumers: Consumers, history: History) {
    this.log = log;
    this.consumers = consumers;
    this.#topics = topics;
    this.#producer = producer;
    this.#history = history;
  }

  publish({ writer, partition, count, conditional, large, invalid }: Action<"publish">): Call {
    const topic = this.#topics.events;
    const part = this.#part(partition, count, conditional);
    const records = part.values.map((value) => (large ? padded(value, LARGE_BYTES) : { value }));
    if (invalid) records.push({ value: Number.NaN as never });
    const options = { partition, expectedOffset: part.expectedOffset };
    const open = writer === "transaction" ? this.#open : undefined;
    const producer = writer === "handle" ? undefined : (open?.producer ?? this.#producer);
    const receipt =
      (open?.transaction ?? producer)?.publish(topic, records, options) ?? topic.publish(records, options);
    const receipts = receipt.then((only) => [only]);
    return this.#note(open ? "write in a transaction" : "publish", receipts, [part], producer, open?.attempt);
  }

  publishAll({ writer, count, conditional }: Action<"publishAll">): Call {
    const parts = range(0, PARTITIONS).map((partition) => this.#part(partition, count, conditional));
    const topic = this.#topics.events;
    const writes = parts.map(({ values, ...part }) => ({
      topic,
      ...part,
      records: values.map((value) => ({ value })),
    }));
    const producer = writer === "producer" ? this.#producer : undefined;
    return this.#note("publishAll", (producer ?? this.log).publishAll(writes), parts, producer);
  }

  publishFrom({ back, count }: Action<"publishFrom">): Call {
    const sequence = Math.max(0, this.#sequence - back);
    const sent = this.#producer.publishFrom(this.#topics.series, numbered(sequence, sequence + count), { sequence });
    const next = sent.then(({ nextSequence }) => (this.#sequence = nextSequence));
    return kept(this.#history.sequenced, this.#history.watch("publishFrom", next));
  }

  producer({ named }: Action<"producer">): Call {
    const epoch = this.log.producer(named ? { id: "named" } : {}).then((producer) => {
      this.#producer = producer;
      return producer.epoch;
    });
    const call = this.#history.watch("producer", epoch);
    return named ? kept(this.#history.openings, call) : call;
  }

  closeProducer(): Call {
    return this.#history.watch("close", this.#producer.close());
  }

  /** The transaction stays at hand after it has ended, so that late calls are made on it too. */
  begin(): Call {
    const producer = this.#producer;
    const begun = producer.begin().then((transaction) => {
      this.#open = { transaction, producer, attempt: kept(this.#history.transactions, { writes: [], commits: [] }) };
    });
    return this.#history.watch("begin", begun);
  }

  commit(): Call | undefined {
    if (!this.#open) return undefined;
    const { transaction, attempt } = this.#open;
    const call = this.#history.watch("commit", transaction.commit());
    return kept(attempt.commits, { call, writes: attempt.writes.length }).call;
  }

  abort(): Call | undefined {
    return this.#open && this.#history.watch("abort", this.#open.transaction.abort());
  }

  /** A follower ends only with its handle, so there is no result to wait for. */
  read({ partition, committed, follow }: Action<"read">): Call | undefined {
    const isolation = committed ? "read_committed" : "read_uncommitted";
    const reader = this.#topics.events.read({ partition, isolation, follow });
    const records: Seen[] = [];
    const readAll = async () => {
      for await (const { offset, value } of reader) records.push({ partition, offset, value });
      this.#ends[partition] = reader.position;
    };
    const call = this.#history.watch("read", readAll());
    this.#history.reads.push({ call: follow ? { ...call } : call, partition, committed, records });
    return follow ? undefined : call;
  }

  #part(partition: number, count: number, conditional: boolean): Write["parts"][number] {
    const values = range(0, count).map((index) => `${this.#history.writes.length}.${partition}.${index}`);
    const expectedOffset = conditional ? this.#ends[partition] : undefined;
    this.#ends[partition] += count;
    return { partition, values, expectedOffset };
  }

  #note(
    name: string,
    receipts: Promise<{ offset: number }[]>,
    parts: Write["parts"],
    producer: Producer | undefined,
    transaction?: Attempt,
  ): Call {
    receipts.catch(({ code, partition, actual }) => {
      if (code === "OFFSET_MISMATCH" && actual !== undefined) this.#ends[partition] = actual;
    });
    const epoch = producer?.id === undefined ? undefined : producer.epoch;
    const write = { call: this.#history.watch(name, receipts), writer: producer ?? this, epoch, transaction, parts };
    transaction?.writes.push(write);
    return kept(this.#history.writes, write).call;
  }
}

function kept<Item, Given extends Item>(list: Item[], item: Given): Given {
  list.push(item);
  return item;
}
