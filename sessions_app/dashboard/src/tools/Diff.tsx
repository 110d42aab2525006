import { diffLines } from "diff";
import { useMemo } from "preact/hooks";
import { Panel } from "../markdown/Code";
import type { Edit } from "./calls";

const DIFF_TIMEOUT_MS = 30;

interface Run {
  kind: "added" | "removed" | "same";
  lines: string[];
}

function runsOf({ before, after }: Edit): Run[] {
  // If comparing takes too long, it shows as one text replaced by the other.
  const changes = diffLines(before, after, { timeout: DIFF_TIMEOUT_MS, ignoreNewlineAtEof: true }) ?? [
    { value: before, added: false, removed: true },
    { value: after, added: true, removed: false },
  ];
  return changes.map(({ value, added, removed }) => ({
    kind: added ? "added" : removed ? "removed" : "same",
    lines: value.replace(/\n$/, "").split("\n"),
  }));
}

export function Diff({ path, edits }: { path?: string; edits: Edit[] }) {
  const hunks = useMemo(() => edits.map(runsOf), [edits]);
  const count = (kind: Run["kind"]) =>
    hunks.flat().reduce((sum, run) => sum + (run.kind === kind ? run.lines.length : 0), 0);
  const title = (
    <>
      <span class="diff-path">{path}</span> <ins>+{count("added")}</ins> <del>−{count("removed")}</del>
    </>
  );
  return (
    <Panel title={title} class="diff">
      <pre tabIndex={0}>
        {hunks.map((runs) => (
          <code>
            {runs.map(({ kind, lines }) => {
              const Tag = ({ added: "ins", removed: "del", same: "span" } as const)[kind];
              return lines.map((line) => <Tag>{line}</Tag>);
            })}
          </code>
        ))}
      </pre>
    </Panel>
  );
}
