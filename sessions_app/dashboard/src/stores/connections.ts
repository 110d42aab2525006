import { effect, signal } from "@preact/signals";
import { boot } from "../lib/boot";
import { isVisible } from "../lib/browser";
import { get, type Page } from "../net/http";
import type { Connection, Session } from "../wire";

const POLL_MS = 4000;

/** The runners that this user may drive. Unset until the first answer. */
export const connections = signal<Connection[] | undefined>(undefined);

export const connectionsKnown = new Promise<void>((resolve) => {
  connections.subscribe((known) => known && resolve());
});

/** Asks for as long as the page is in view. That also finds out when the login has ended. */
export function watchConnections(): void {
  effect(() => {
    if (!isVisible.value) return;
    loadConnections();
    const timer = setInterval(loadConnections, POLL_MS);
    return () => clearInterval(timer);
  });
}

let isLoading = false;

async function loadConnections(): Promise<void> {
  if (isLoading) return;
  isLoading = true;
  // An outage shows in the connection's status, and the next round tries again.
  const page = await get<Page<Connection>>("api/connections/").catch(() => undefined);
  isLoading = false;
  if (page) connections.value = page.results;
}

/** How commands name a connection: another member's has its owner in front. */
export function connectionName({ slug, owner }: Pick<Connection, "slug" | "owner">): string {
  return owner === boot.username ? slug : `${owner}/${slug}`;
}

export function connectionLabel(connection: Connection): string {
  const { slug, capabilities } = connection;
  const isNamedAfterBackend = slug === capabilities.backend && connection.owner === boot.username;
  return (isNamedAfterBackend && capabilities.label) || connectionName(connection);
}

export function findConnection(name: string | undefined): Connection | undefined {
  return connections.value?.find((connection) => connectionName(connection) === name);
}

export function connectionNameOf({ connection, connectionOwner, createdBy }: Session): string | undefined {
  return connection && connectionName({ slug: connection, owner: connectionOwner ?? createdBy });
}

export function isDemo(connection: Connection): boolean {
  return connection.capabilities.backend === "demo";
}

/** A runner is its owner's shell: others may drive it only if it is shared, and then it is listed. */
export function mayDrive(session: Session): boolean {
  const isOwn = (session.connectionOwner ?? boot.username) === boot.username;
  return isOwn || !connections.value || findConnection(connectionNameOf(session)) !== undefined;
}
