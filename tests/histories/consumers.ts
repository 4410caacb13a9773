// A tab's two consumers of "events": one that copies it exactly once, and one that is used in every other way.

import { type Consumer, type Log, LogError, type LogRecord, type Producer } from "fencelog";
import type { Browsing, Call, History } from "./history.ts";
import type { Action } from "./steps.ts";
import type { Topics } from "./tab.ts";

export class Consumers {
  readonly #log: Log;
  readonly #topics: Topics;
  readonly #history: History;
  #copier!: Consumer<string>;
  #producer: Producer | undefined;
  #isCopying = false;
  #browser!: { consumer: Consumer<string>; browsing: Browsing; handed: LogRecord<string>[] };

  static async on(log: Log, topics: Topics, history: History): Promise<Consumers> {
    const consumers = new Consumers(log, topics, history);
    await consumers.#open("copier");
    await consumers.#open("browser");
    return consumers;
  }

  private constructor(log: Log, topics: Topics, history: History) {
    this.#log = log;
    this.#topics = topics;
    this.#history = history;
  }

  /**
   * A commit covers all that has been handed out, so a copier has one poll at a time. But it does not wait for a
   * `publishAll` before it polls again.
   */
  copy({ count, waitMs, through }: Action<"copy">): Call | undefined {
    if (this.#isCopying) return undefined;
    this.#isCopying = true;
    const consumer = this.#copier;
    const copy = async () => {
      const writes = copiesOf(await consumer.poll({ maxRecords: count, waitMs }), this.#topics);
      if (writes.length === 0) return;
      if (through === "publishAll") {
        this.#history.watch("copy by publishAll", this.#log.publishAll(writes, { consumed: [consumer] }));
        return;
      }
      try {
        this.#producer ??= await this.#log.producer();
        await this.#producer.transaction(async (transaction) => {
          const published = writes.map(({ topic, records, partition }) =>
            transaction.publish(topic, records, { partition }),
          );
          await Promise.all([transaction.sendOffsets(consumer), ...published]);
        });
        this.#history.watch("copy by transaction", Promise.resolve());
      } catch (error) {
        // It has one transaction at a time, so none of those that it gave up on may stand in the way.
        if (error instanceof LogError && error.code === "INVALID_STATE") this.#history.surprises.push(error);
        // Until its offsets have been sent, a consumer does not know of the transaction and cannot go back by itself.
        if (this.#copier === consumer) this.reopen("copier");
        throw error;
      }
    };
    const copied = copy().finally(() => {
      this.#isCopying = false;
    });
    return this.#history.watch("poll", copied);
  }

  poll({ count, waitMs }: Action<"poll">): Call {
    const { consumer, browsing, handed } = this.#browser;
    const polled = consumer.poll({ maxRecords: count, waitMs }).then((records) => {
      handed.push(...records);
      return records;
    });
    const call = this.#history.watch("poll", polled);
    browsing.polls.push(call);
    return call;
  }

  commitOffsets({ back }: Action<"commitOffsets">): Call {
    const { consumer, browsing, handed } = this.#browser;
    const through = back === null ? undefined : handed.at(-1 - back);
    const call = this.#history.watch("commit of offsets", consumer.commit(through));
    browsing.commits.push({ call, through, handed: [...handed] });
    return call;
  }

  seek({ partition }: Action<"seek">): Call {
    const call = this.#history.watch("seek", this.#browser.consumer.seek(this.#topics.events, partition, "start"));
    this.#history.seeks.push(call);
    return call;
  }

  reopen(group: "copier" | "browser"): Call {
    const consumer = group === "copier" ? this.#copier : this.#browser.consumer;
    return this.#history.watch("close", Promise.all([consumer.close(), this.#open(group)]));
  }

  async #open(group: "copier" | "browser"): Promise<void> {
    const consumer = await this.#log.consumer({ group, topics: [this.#topics.events] });
    if (group === "copier") {
      this.#copier = consumer;
    } else {
      this.#browser = { consumer, browsing: { polls: [], commits: [] }, handed: [] };
      this.#history.browsings.push(this.#browser.browsing);
    }
  }
}

export function copiesOf(records: LogRecord<string>[], { copies }: Topics) {
  return records.map(({ partition, value }) => ({ topic: copies, partition, records: [{ value }] }));
}
