import MarkdownIt, { type Env, type Token } from "markdown-it";
import cjkFriendly from "markdown-it-cjk-friendly";

// Raw HTML stays text. Links are judged where they are rendered.
const markdown = new MarkdownIt({ html: false, linkify: true, breaks: true }).use(cjkFriendly);
markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false });

/** A block's text is parsed only when it is rendered, which is most of the work of parsing. */
export function parseInline({ content, meta }: Token, env: Env): Token[] {
  return markdown.parseInline(meta?.task ? content.slice(3) : content, env)[0]?.children ?? [];
}

function parseBlocks(text: string, env: Env): Token[] {
  const tokens: Token[] = [];
  markdown.block.parse(text, markdown, env, tokens);
  tokens.forEach((token, index) => {
    const beginsItem = token.type === "inline" && tokens[index - 2]?.type === "list_item_open";
    if (beginsItem) token.meta = { task: token.content.match(/^\[([ xX])\] /)?.[1] };
  });
  return tokens.filter(({ type }) => type !== "reference_definition");
}

// A new line can still change the block before the last, as when it turns out to continue a list.
const UNSETTLED_BLOCKS = 2;

/** Parses a text that grows. Only its last blocks are parsed again, so a long answer costs no more per piece. */
export class GrowingDocument<Block> {
  private settledText = "";
  private settled: Block[] = [];

  constructor(private readonly render: (tokens: Token[], env: Env, index: number) => Block) {}

  blocks(source: string): Block[] {
    const text = source.replace(/\r\n?/g, "\n");
    if (!text.startsWith(this.settledText)) this.unsettle();
    const tail = text.slice(this.settledText.length);
    const env: Env = {};
    const groups = topLevelGroups(parseBlocks(tail, env));
    // A link's definition may follow its use, or be half written: with any, nothing settles.
    if (env.references && this.settled.length) {
      this.unsettle();
      return this.blocks(text);
    }

    const blocks = groups.map((tokens, index) => this.render(tokens, env, this.settled.length + index));
    const all = [...this.settled, ...blocks];
    const firstOpenLine = groups.at(-UNSETTLED_BLOCKS)?.[0]?.map?.[0];
    if (groups.length > UNSETTLED_BLOCKS && firstOpenLine && !env.references) {
      this.settled = all.slice(0, -UNSETTLED_BLOCKS);
      const settledLength = tail.split("\n", firstOpenLine).join("\n").length + 1;
      this.settledText = text.slice(0, this.settledText.length + settledLength);
    }
    return all;
  }

  private unsettle(): void {
    this.settledText = "";
    this.settled = [];
  }
}

function topLevelGroups(tokens: Token[]): Token[][] {
  const groups: Token[][] = [];
  for (const token of tokens) {
    if (token.level === 0 && token.nesting >= 0) groups.push([]);
    groups.at(-1)?.push(token);
  }
  return groups;
}
