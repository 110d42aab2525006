// Tokens become elements directly. No HTML is ever parsed, so nothing in a text can run or load.
import type { Token } from "markdown-it";
import { type ComponentChild, Fragment, h } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { isInlineImage, safeUrl } from "../lib/browser";
import { t } from "../lib/i18n";
import { Icon } from "../ui/Icon";
import { CodeBlock } from "./Code";
import { GrowingDocument } from "./parser";

export function Markdown({ text, isStreaming }: { text: string; isStreaming?: boolean }) {
  const element = useRef<HTMLDivElement>(null);
  const growing = useMemo(
    () => new GrowingDocument((tokens, index) => <Fragment key={index}>{toElements(tokens)}</Fragment>),
    [],
  );
  const blocks = useMemo(() => growing.blocks(text), [growing, text]);
  useHeldSelection(element.current);
  return (
    <div ref={element} class="prose" aria-busy={isStreaming}>
      {blocks}
    </div>
  );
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

function toElements(tokens: Token[]): ComponentChild[] {
  const root: ComponentChild[] = [];
  const open: { token: Token; children: ComponentChild[] }[] = [];
  for (const token of tokens) {
    if (token.nesting === 1) {
      open.push({ token, children: [] });
      continue;
    }
    const closed = token.nesting === -1 ? open.pop() : undefined;
    (open.at(-1)?.children ?? root).push(closed ? container(closed.token, closed.children) : leaf(token));
  }
  return root;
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

function leaf(token: Token): ComponentChild {
  switch (token.type) {
    case "inline":
      return toElements(token.children ?? []);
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
    case "task_mark":
      return token.content === " " ? (
        <Icon name="circle" label={t("Todo")} />
      ) : (
        <Icon name="circleCheck" label={t("Done")} />
      );
    case "hr":
      return <hr />;
    default:
      return token.content;
  }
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
