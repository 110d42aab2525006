// Tokens become elements directly. No HTML is ever parsed, so nothing in a text can run or load.
import type { Env, Token } from "markdown-it";
import { Component, type ComponentChild, Fragment, h } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { isInlineImage, safeUrl } from "../lib/browser";
import { t } from "../lib/i18n";
import { Icon } from "../ui/Icon";
import { CodeBlock } from "./Code";
import { GrowingDocument, parseInline } from "./parser";

export function Markdown({ text, isStreaming }: { text: string; isStreaming?: boolean }) {
  const element = useRef<HTMLDivElement>(null);
  const growing = useMemo(
    () =>
      new GrowingDocument((tokens, env, index) => <Fragment key={index}>{toElements(tokens, env)}</Fragment>),
    [],
  );
  const blocks = useMemo(() => inRuns(growing.blocks(text)), [growing, text]);
  useHeldSelection(element.current);
  return (
    <div ref={element} class="prose" aria-busy={isStreaming}>
      {blocks}
    </div>
  );
}

const BLOCKS_IN_A_RUN = 32;

/** The browser lays out and paints again only the run that has changed. */
function inRuns(blocks: ComponentChild[]): ComponentChild[] {
  return Array.from({ length: Math.ceil(blocks.length / BLOCKS_IN_A_RUN) }, (_, run) => (
    <div class="blocks">{blocks.slice(run * BLOCKS_IN_A_RUN, (run + 1) * BLOCKS_IN_A_RUN)}</div>
  ));
}

/** Writing to a text node drops a selection that ends in it. This puts the selection back. */
function useHeldSelection(element: HTMLElement | null): void {
  const selection = element && getSelection();
  const { anchorNode, anchorOffset = 0, focusNode, focusOffset = 0 } = selection ?? {};
  useLayoutEffect(() => {
    if (!selection || !anchorNode?.isConnected || !focusNode?.isConnected) return;
    if (selection.anchorOffset === anchorOffset && selection.focusOffset === focusOffset) return;
    const within = (node: Node, offset: number) =>
      Math.min(offset, node instanceof Text ? node.length : node.childNodes.length);
    selection.setBaseAndExtent(
      anchorNode,
      within(anchorNode, anchorOffset),
      focusNode,
      within(focusNode, focusOffset),
    );
  });
}

function toElements(tokens: Token[], env: Env): ComponentChild[] {
  const elements: ComponentChild[] = [];
  for (let index = 0, token = tokens[0]; token; token = tokens[++index]) {
    if (token.nesting === 0) {
      elements.push(leaf(token, env));
      continue;
    }
    const start = index + 1;
    for (let depth = 1; depth > 0; ) depth += tokens[++index]?.nesting ?? -1;
    const inside = tokens.slice(start, index);
    const isItem = token.tag === "li" || token.tag === "tr";
    elements.push(
      isItem ? <Item opening={token} inside={inside} env={env} /> : container(token, toElements(inside, env)),
    );
  }
  return elements;
}

interface ItemProps {
  opening: Token;
  inside: Token[];
  env: Env;
}

/** Of a long list or table that grows, only the items that change are parsed and rendered again. */
class Item extends Component<ItemProps> {
  override shouldComponentUpdate({ inside, env }: ItemProps): boolean {
    const before = this.props.inside;
    return (
      env.references !== this.props.env.references ||
      inside.length !== before.length ||
      !inside.every((token, index) => isSame(token, before[index] as Token))
    );
  }

  override render({ opening, inside, env }: ItemProps): ComponentChild {
    return container(opening, toElements(inside, env));
  }
}

/** A block has one attribute at most: a list's start, or a cell's alignment. */
function isSame(a: Token, b: Token): boolean {
  return (
    a.content === b.content &&
    a.type === b.type &&
    a.tag === b.tag &&
    a.hidden === b.hidden &&
    a.info === b.info &&
    a.attrs?.[0]?.[1] === b.attrs?.[0]?.[1]
  );
}

function container(token: Token, children: ComponentChild[]): ComponentChild {
  const attribute = (name: string) => token.attrGet(name)?.toString();
  if (token.hidden) return children;
  switch (token.tag) {
    case "a":
      return <Link url={attribute("href")}>{children}</Link>;
    case "ol":
      return <ol start={Number(attribute("start") ?? 1)}>{children}</ol>;
    case "table":
      return <Table>{children}</Table>;
    case "td":
    case "th":
      return h(token.tag, { "data-align": attribute("style")?.split(":")[1] }, children);
    default:
      return h(token.tag, null, children);
  }
}

function leaf(token: Token, env: Env): ComponentChild {
  switch (token.type) {
    case "inline":
      return [taskMark(token.meta?.task), toElements(parseInline(token, env), env)];
    case "fence":
    case "code_block":
      return (
        <CodeBlock code={token.content.replace(/\n$/, "")} language={token.info.trim().split(/\s/)[0]} />
      );
    case "code_inline":
      return <code>{token.content}</code>;
    case "image":
      return <Image url={token.attrGet("src")?.toString() ?? ""} description={token.content} />;
    case "hardbreak":
    case "softbreak":
      return <br />;
    case "hr":
      return <hr />;
    default:
      return token.content;
  }
}

function taskMark(mark: unknown): ComponentChild {
  if (!mark) return null;
  return mark === " " ? (
    <Icon name="circle" label={t("Todo")} />
  ) : (
    <Icon name="circleCheck" label={t("Done")} />
  );
}

export function Table({ children }: { children: ComponentChild }) {
  return (
    <div class="table-frame" tabIndex={0}>
      <table>{children}</table>
    </div>
  );
}

function Link({ url, children }: { url?: string; children: ComponentChild }) {
  if (!safeUrl(url)) return <span title={url}>{children}</span>;
  return (
    <a href={url} title={url} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

/** Loading a remote image would tell its host whatever the agent put in the address. */
function Image({ url, description }: { url: string; description: string }) {
  if (isInlineImage(url)) return <img src={url} alt={description} />;
  return (
    <Link url={url}>
      <Icon name="image" /> {description || t("Image")}
    </Link>
  );
}
