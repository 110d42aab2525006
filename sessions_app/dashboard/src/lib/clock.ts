import { type ReadonlySignal, signal } from "@preact/signals";

/** The time, which ticks only while something shows it. */
function clock(interval: number): ReadonlySignal<number> {
  let timer: number;
  const now = signal(Date.now(), {
    watched() {
      const tick = () => {
        now.value = Date.now();
      };
      queueMicrotask(tick);
      timer = setInterval(tick, interval);
    },
    unwatched: () => clearInterval(timer),
  });
  return now;
}

export const everySecond = clock(1000);
export const everyHalfMinute = clock(30_000);
