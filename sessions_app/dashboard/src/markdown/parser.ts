import MarkdownIt, { type Env, type Token } from "markdown-it";
import cjkFriendly from "markdown-it-cjk-friendly";

// Raw HTML stays text. Links are judged where they are rendered.
const markdown = new MarkdownIt({ html: false, linkify: true, breaks: true }).use(cjkFriendly);
markdown.linkify.set({ fuzzyLink: false, fuzzyEmail: false });

markdown.core.ruler.push("task_marks", (state) => {
  state.tokens.forEach(({ children }, index) => {
    const first = state.tokens[index - 2]?.type === "list_item_open" ? children?.[0] : undefined;
    const mark = first?.type === "text" && first.content.match(/^\[([ xX])\] /)?.[1];
    if (!first || !mark) return;
    first.content = first.content.slice(3);
    children?.unshift(Object.assign(new state.Token("task_mark", "", 0), { content: mark }));
  });
});

// A new line can still change the block before the last, as when it turns out to continue a list.
const UNSETTLED_BLOCKS = 2;

/** Parses a text that grows. Only its last blocks are parsed again, so a long answer costs no more per piece. */
export class GrowingDocument<Block> {
  private settledText = "";
  private settled: Block[] = [];
  private env: Env = {};

  constructor(private readonly render: (tokens: Token[], index: number) => Block) {}

  blocks(source: string): Block[] {
    const text = source.replace(/\r\n?/g, "\n");
    if (!text.startsWith(this.settledText)) this.unsettle();
    const tail = text.slice(this.settledText.length);
    // A link's definition may follow its use, or be half written: with any, nothing settles.
    const groups = topLevelGroups(markdown.parse(tail, this.env));
    if (this.env.references) {
      const hadSettled = this.settled.length > 0;
      this.unsettle();
      return hadSettled ? this.blocks(text) : groups.map(this.render);
    }

    const blocks = groups.map((tokens, index) => this.render(tokens, this.settled.length + index));
    const all = [...this.settled, ...blocks];
    const firstOpenLine = groups.at(-UNSETTLED_BLOCKS)?.[0]?.map?.[0];
    if (groups.length > UNSETTLED_BLOCKS && firstOpenLine) {
      this.settled = all.slice(0, -UNSETTLED_BLOCKS);
      const settledLength = tail.split("\n", firstOpenLine).join("\n").length + 1;
      this.settledText = text.slice(0, this.settledText.length + settledLength);
    }
    return all;
  }

  private unsettle(): void {
    this.settledText = "";
    this.settled = [];
    this.env = {};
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
