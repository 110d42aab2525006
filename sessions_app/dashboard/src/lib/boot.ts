import type { Snapshot } from "../wire";

/** What views.py hands over in the page. The share page has no user. */
interface Boot {
  base: string;
  username?: string;
  isStaff?: boolean;
  csrfCookie?: string;
  /** In the workspace of the session whose page this is. */
  role?: string;
  snapshot?: Snapshot | null;
}

const element = document.getElementById("boot");
export const boot: Boot = JSON.parse(element?.textContent ?? "");
// It may hold text that is redacted later.
element?.remove();

/** The session as it was when the page was served. That is news only once. */
export function takeServedSnapshot(sessionId: string): Snapshot | undefined {
  const { snapshot } = boot;
  boot.snapshot = undefined;
  return snapshot?.sessionId === sessionId ? snapshot : undefined;
}

/** The server may be mounted under a prefix, which the paths of the API leave out. */
export function serverPath(path: string): string {
  return boot.base + path.replace(/^\/+/, "");
}

export function serverUrl(path: string): string {
  return new URL(serverPath(path), location.href).href;
}
