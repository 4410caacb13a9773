const BEAT_MS = 1300;
/** The share of a beat that a write spends on its way. The rest is for seeing what became of it. */
const FLIGHT = 0.4;

export type ClockState = "playing" | "pausing" | "paused";

/** Play, pause, step and speed. A beat never starts before the last one has ended. */
export class Clock {
  speed = 1;
  #isPlaying = false;
  #isBeating = false;
  #steps = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  readonly #beat: (flightMs: number) => Promise<void>;
  readonly #changed: (state: ClockState) => void;

  constructor(beat: (flightMs: number) => Promise<void>, changed: (state: ClockState) => void) {
    this.#beat = beat;
    this.#changed = changed;
  }

  get flightMs(): number {
    return (BEAT_MS * FLIGHT) / this.speed;
  }

  setPlaying(isPlaying: boolean): void {
    this.#isPlaying = isPlaying;
    this.#schedule();
  }

  toggle(): void {
    this.setPlaying(!this.#isPlaying);
  }

  step(): void {
    this.#isPlaying = false;
    this.#steps++;
    this.#schedule();
  }

  #schedule(): void {
    clearTimeout(this.#timer);
    this.#changed(this.#isPlaying ? "playing" : this.#isBeating || this.#steps > 0 ? "pausing" : "paused");
    if (this.#isBeating) return;
    if (this.#steps > 0) {
      this.#steps--;
      void this.#run();
    } else if (this.#isPlaying) {
      // Beats fall on the wall clock's multiples, so that tabs at one speed collide as a tab's own producers do.
      const beatMs = BEAT_MS / this.speed;
      this.#timer = setTimeout(() => this.#run(), beatMs - (Date.now() % beatMs));
    }
  }

  async #run(): Promise<void> {
    this.#isBeating = true;
    try {
      await this.#beat(this.flightMs);
    } finally {
      this.#isBeating = false;
      this.#schedule();
    }
  }
}
