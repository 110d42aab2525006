import { signal } from "@preact/signals";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Icon } from "./Icon";

interface Toast {
  text: string;
  tone: "info" | "error";
}

const SHOWN_MS = 6000;
const toasts = signal<Toast[]>([]);
const announcement = signal({ text: "", count: 0 });

export function toast(text: string, tone: Toast["tone"] = "info"): void {
  const added = { text, tone };
  toasts.value = [...toasts.value.filter((shown) => shown.text !== text).slice(-2), added];
  setTimeout(() => {
    toasts.value = toasts.value.filter((shown) => shown !== added);
  }, SHOWN_MS);
}

/** Says it to screen readers only. */
export function announce(text: string): void {
  announcement.value = { text, count: announcement.value.count + 1 };
}

/** Runs what the user asked for, and shows why if it fails. */
export async function attempt(action: () => unknown): Promise<boolean> {
  try {
    await action();
    return true;
  } catch (error) {
    toast((error as Error).message, "error");
    return false;
  }
}

export function Toasts() {
  const layer = useRef<HTMLDivElement>(null);
  const shown = toasts.value;
  // Showing it anew puts it above a dialog that opened meanwhile.
  useLayoutEffect(() => {
    layer.current?.togglePopover(false);
    layer.current?.togglePopover(shown.length > 0);
  }, [shown]);
  return (
    <>
      <div ref={layer} class="toasts" popover="manual">
        {shown.map(({ text, tone }) => (
          <div key={text} class="toast" data-tone={tone} role="alert">
            <Icon name={tone === "error" ? "alert" : "circleCheck"} />
            {text}
          </div>
        ))}
      </div>
      <div class="visually-hidden" aria-live="polite">
        <span key={announcement.value.count}>{announcement.value.text}</span>
      </div>
    </>
  );
}
