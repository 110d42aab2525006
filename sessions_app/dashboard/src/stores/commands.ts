import { post, sessionPath } from "../net/http";
import type { Command, CreateSession, Done, Session } from "../wire";

/** What a command changes comes back as an event, like anyone else's change. */
export function command(sessionId: string, body: Command): Promise<Done> {
  return post<Done>(`${sessionPath(sessionId)}commands/`, body);
}

export function createSession(fields: CreateSession): Promise<Session> {
  return post<Session>("api/sessions/", fields);
}
