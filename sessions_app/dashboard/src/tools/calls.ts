// Agents name their tools and inputs differently. This finds what a call is about, whoever made it.
import type { IconName } from "../ui/Icon";
import type { Message } from "../wire";

export type Input = Record<string, unknown>;

export interface Edit {
  before: string;
  after: string;
}

export interface Todo {
  content: string;
  status?: string;
}

function field(input: Input, ...names: string[]): string | undefined {
  return names.map((name) => input[name]).find((value) => typeof value === "string");
}

function records(value: unknown): Input[] {
  return Array.isArray(value) ? value.filter(isRecord) : [];
}

export function isRecord(value: unknown): value is Input {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

const COMMAND = ["command", "cmd"];
const PATH = ["file_path", "filePath", "path", "notebook_path"];
const BEFORE = ["old_string", "oldString", "oldText", "old_str"];
const AFTER = ["new_string", "newString", "newText", "new_str", "content"];

export const commandIn = (input: Input) => field(input, ...COMMAND);
export const pathIn = (input: Input) => field(input, ...PATH);

/** A whole new file is an edit of nothing. */
export function editsIn(input: Input): Edit[] {
  if (!pathIn(input)) return [];
  return [input, ...records(input.edits)].flatMap((edit) => {
    const after = field(edit, ...AFTER);
    return after === undefined ? [] : [{ before: field(edit, ...BEFORE) ?? "", after }];
  });
}

export function todosIn(input: Input): Todo[] {
  return records(input.todos).map((todo) => ({
    content: field(todo, "content") ?? "",
    status: field(todo, "status"),
  }));
}

/** What the preview of a command or an edit does not show. An approval must hide nothing. */
export function restOf(input: Input): Input {
  const shown = [
    commandIn(input),
    field(input, "description"),
    ...(editsIn(input).length
      ? [pathIn(input), field(input, ...BEFORE), field(input, ...AFTER), input.edits]
      : []),
    todosIn(input).length ? input.todos : undefined,
  ];
  return Object.fromEntries(
    Object.entries(input).filter(([, value]) => value !== null && !shown.includes(value)),
  );
}

export function subjectOf({ toolInput = {}, toolIntent }: Message): { text: string; isCode: boolean } {
  const code =
    commandIn(toolInput) ?? field(toolInput, "pattern") ?? pathIn(toolInput) ?? field(toolInput, "url");
  const text = code ?? toolIntent ?? field(toolInput, "description", "query", "prompt", "skill") ?? "";
  return { text: text.slice(0, 300), isCode: code !== undefined };
}

export function nameOf({ toolDisplayMeta, toolDisplayName, toolName = "" }: Message): string {
  return toolDisplayMeta?.displayName ?? toolDisplayName ?? toolName.replace(/^mcp__(.+?)__/, "$1 · ");
}

const ICONS: [RegExp, IconName][] = [
  [/^mcp__/, "plug"],
  [/todo|plan/i, "list"],
  [/bash|shell|exec|terminal/i, "terminal"],
  [/edit|write|patch/i, "edit"],
  [/web|fetch/i, "globe"],
  [/grep|glob|search|find|^ls$/i, "search"],
  [/read|view/i, "file"],
  [/task|agent|workflow/i, "agent"],
  [/question/i, "question"],
];

export function iconOf(toolName = ""): IconName {
  return ICONS.find(([pattern]) => pattern.test(toolName))?.[1] ?? "tool";
}
