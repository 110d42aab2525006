// A text that grows is parsed again for each piece, but without the lines of what can no longer change:
// earlier blocks, and the earlier rows, items and blocks of the table, list or quotation that is still open.
import { areSame, type Part, parseBlocks, type References } from "./parser";

/** Blocks whose lines were taken out. They belong before the block that starts at this line and level. */
interface Cut {
  line: number;
  level: number;
  parts: Part[];
}

interface Context {
  references: References;
  /** How many more missing cells short rows may have filled in. */
  tableCellBudget: number;
}

interface Abridged {
  text: string;
  cuts: Cut[];
  /** With what the lines that were cut have defined and spent. */
  start: Context;
}

interface Parsed extends Abridged {
  end: Context;
  /** The blocks of `text` alone. */
  own: Part[];
  /** With those of the cuts. */
  all: Part[];
  /** False if the block that a cut belongs before is gone. */
  isWhole: boolean;
}

// A new line can still change the blocks before it, as when it turns out to continue a list or to begin a table.
const OPEN_SIBLINGS = 3;
const MAX_FILLED_CELLS = 100_000;
const DIVISIBLE = new Set(["ul", "ol", "li", "blockquote", "tbody"]);

export class GrowingDocument {
  private text = "";
  private parsed = parseWhole("");

  /** A cut costs a parse to check, so a short one is not worth making. */
  constructor(private readonly shortestCut = 1000) {}

  /** Blocks that were cut are the same objects each time, as are the references until one changes. */
  read(source: string): { blocks: Part[]; references: References } {
    const text = source.replace(/\r\n?/g, "\n");
    const { references } = this.parsed.end;
    const before = text.startsWith(this.text) ? abridge(this.parsed, this.shortestCut) : undefined;
    const grown = before && parse({ ...before, text: before.text + text.slice(this.text.length) });
    this.text = text;
    this.parsed = grown?.isWhole ? grown : parseWhole(text);
    const { all, end } = this.parsed;
    if (JSON.stringify(end.references) === JSON.stringify(references)) end.references = references;
    return { blocks: all, references: end.references };
  }
}

/** Markdown has many ways for a line to depend on others, so a cut stands only if it changes no block. */
function abridge(parsed: Parsed, shortestCut: number): Abridged {
  const { text, cuts, start, end, own, all } = parsed;
  const lines = text.split("\n");
  for (const siblings of divisibleRuns(own)) {
    const [first, next] = [siblings[0], siblings.at(-OPEN_SIBLINGS)];
    if (!first || !next) continue;
    const [from, to] = [lineOf(first), lineOf(next)];
    if (lines.slice(from, to).join("\n").length < shortestCut) continue;
    const parts = restore(siblings.slice(0, -OPEN_SIBLINGS), new Set(cuts));
    const shorter = parse({
      text: lines.toSpliced(from, to - from).join("\n"),
      cuts: [
        ...cuts.filter(({ line }) => line < from),
        { line: from, level: first.token.level, parts },
        ...cuts.filter(({ line }) => line >= to).map((cut) => ({ ...cut, line: cut.line - (to - from) })),
      ],
      start,
    });
    if (!areSame(shorter.all, all)) continue;
    const spent = shorter.end.tableCellBudget - end.tableCellBudget;
    // A definition after the cut may be half written.
    const { references } = Object.keys(end.references).length
      ? parse({ text: lines.slice(0, to).join("\n"), cuts: [], start }).end
      : start;
    return { ...shorter, start: { references, tableCellBudget: start.tableCellBudget - spent } };
  }
  return parsed;
}

function parseWhole(text: string): Parsed {
  return parse({ text, cuts: [], start: { references: {}, tableCellBudget: MAX_FILLED_CELLS } });
}

function parse({ text, cuts, start }: Abridged): Parsed {
  const end = { ...start, references: { ...start.references } };
  const own = parseBlocks(text, end);
  const unplaced = new Set(cuts);
  const all = restore(own, unplaced);
  return { text, cuts, start, end, own, all, isWhole: unplaced.size === 0 };
}

/** Puts cuts back among the blocks, and takes those out of the set. */
function restore(parts: Part[], cuts: Set<Cut>): Part[] {
  const restored = parts.map((part) => {
    if (!cuts.size) return [part];
    const cut = [...cuts].find(({ line, level }) => line === lineOf(part) && level === part.token.level);
    if (cut) cuts.delete(cut);
    return (cut?.parts ?? []).concat({ token: part.token, children: restore(part.children, cuts) });
  });
  return restored.flat();
}

/** The top-level blocks, then those inside the last, and so on. A block's first child shares its opening. */
function* divisibleRuns(roots: Part[]): Iterable<Part[]> {
  yield roots;
  for (let last = roots.at(-1); last; last = last.children.at(-1))
    if (DIVISIBLE.has(last.token.tag)) yield last.children.slice(1);
}

function lineOf({ token }: Part): number {
  return token.map?.[0] ?? -1;
}
