import { signal } from "@preact/signals";
import { HEARTBEAT_SECONDS } from "../wire";

export type LinkStatus = "connecting" | "open" | "reconnecting";

/** How a transport tells its link what happens. */
export interface LinkReports {
  opened(): void;
  heard(): void;
  failed(): void;
}

/** Starts one connection, and returns the way to hang up. After that it must report nothing. */
type Dial = (reports: LinkReports) => () => void;

const SILENCE_MS = 2.5 * HEARTBEAT_SECONDS * 1000;
const OPENING_MS = 10_000;
const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 5000;

/** Keeps a connection up. One that has gone silent counts as lost, even if it was never closed. */
export class Link {
  readonly status = signal<LinkStatus>("connecting");
  private hangUp?: () => void;
  private failures = 0;
  // By the wall clock, which unlike a timer runs on while the device sleeps.
  private deadline = 0;
  private retryTimer?: number;
  private readonly watchdog = setInterval(() => this.check(), 1000);
  private readonly listeners = new AbortController();

  constructor(private readonly dial: Dial) {
    const { signal } = this.listeners;
    addEventListener("online", () => this.retryNow(), { signal });
    addEventListener("offline", () => this.restart(), { signal });
    document.addEventListener("visibilitychange", () => this.retryNow(), { signal });
    this.connect();
  }

  retryNow(): void {
    this.check();
    if (!this.hangUp) this.connect();
  }

  restart(): void {
    this.disconnect();
    this.status.value = "reconnecting";
    const delay = Math.min(LAST_RETRY_MS, FIRST_RETRY_MS * 2 ** this.failures++);
    this.retryTimer = setTimeout(() => this.connect(), delay * (0.5 + Math.random() / 2));
  }

  close(): void {
    this.disconnect();
    clearInterval(this.watchdog);
    this.listeners.abort();
  }

  private check(): void {
    if (this.hangUp && Date.now() > this.deadline) this.restart();
  }

  private connect(): void {
    clearTimeout(this.retryTimer);
    this.deadline = Date.now() + OPENING_MS;
    this.hangUp = this.dial({
      opened: () => {
        this.deadline = Date.now() + SILENCE_MS;
        this.status.value = "open";
      },
      heard: () => {
        this.deadline = Date.now() + SILENCE_MS;
        this.failures = 0;
      },
      failed: () => this.restart(),
    });
  }

  private disconnect(): void {
    clearTimeout(this.retryTimer);
    this.hangUp?.();
    this.hangUp = undefined;
  }
}
