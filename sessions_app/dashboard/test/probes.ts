// What tests/dashboard/ calls in Node: the parts of the program that need no browser.
import type { Env, Token } from "markdown-it";
import { DraftBuffer } from "../src/core/drafts";
import { EffectRunner } from "../src/core/effects";
import { processEvent } from "../src/core/processEvent";
import { fromSnapshot, type News } from "../src/core/state";
import { GrowingDocument, parseInline } from "../src/markdown/parser";
import type { Envelope, Snapshot } from "../src/wire";

interface Replay {
  snapshot: Snapshot;
  /** The head when the client subscribed. */
  headSeq: number;
  /** The state is reported after each of these. */
  steps: Envelope[][];
}

/** Freezing shows a reducer that changes what it was given. */
function frozen<T>(value: T): T {
  if (typeof value !== "object" || value === null || Object.isFrozen(value)) return value;
  Object.values(value).forEach(frozen);
  return Object.freeze(value);
}

export function replay({ snapshot, headSeq, steps }: Replay) {
  const drafts = new DraftBuffer();
  const told: News[] = [];
  const runner = new EffectRunner({
    drafts,
    tell: (news) => told.push(news),
    changedOlderMessage() {},
    deleted() {},
  });
  let state = fromSnapshot(snapshot);
  drafts.reset(snapshot.drafts);
  runner.catchUpTo(headSeq);
  const states = steps.map((envelopes) => {
    for (const envelope of envelopes) {
      const outcome = processEvent(frozen(state), frozen(envelope));
      state = outcome.state;
      for (const effect of outcome.effects) runner.run(effect);
    }
    const texts = drafts.texts();
    return { ...state, drafts: state.drafts.map((draft) => ({ ...draft, text: texts[draft.messageId] })) };
  });
  return { states, told };
}

/** The blocks of a text that arrives in these pieces. */
export function parseInPieces(pieces: string[]) {
  const outline = (tokens: Token[], env: Env): unknown =>
    tokens.map((token) => {
      const { type, content, attrs, hidden } = token;
      return [type, content, attrs, hidden, type === "inline" && outline(parseInline(token, env), env)];
    });
  const growing = new GrowingDocument(outline);
  return pieces.map((_, index) => growing.blocks(pieces.slice(0, index + 1).join(""))).at(-1);
}
