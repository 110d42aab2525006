// An annotation finds its place by quoting it, with a little of what surrounds it.
import type { TextQuote } from "../wire";

const CONTEXT_CHARS = 32;

export function quoteOf(range: Range, root: Node): TextQuote {
  const before = new Range();
  before.setStart(root, 0);
  before.setEnd(range.startContainer, range.startOffset);
  const start = before.toString().length;
  const text = root.textContent ?? "";
  const exact = text.slice(start, start + range.toString().length);
  const end = start + exact.length;
  return {
    type: "text-quote",
    exact,
    prefix: text.slice(Math.max(0, start - CONTEXT_CHARS), start),
    suffix: text.slice(end, end + CONTEXT_CHARS),
  };
}

export function rangeOf({ exact, prefix = "", suffix = "" }: TextQuote, root: Node): Range | undefined {
  const text = root.textContent ?? "";
  const inContext = text.indexOf(prefix + exact + suffix);
  const start = inContext >= 0 ? inContext + prefix.length : text.indexOf(exact);
  if (start < 0) return undefined;
  const end = start + exact.length;

  const range = new Range();
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  for (let passed = 0; passed < end && walker.nextNode(); ) {
    const node = walker.currentNode as Text;
    if (passed <= start) range.setStart(node, Math.min(start - passed, node.length));
    range.setEnd(node, Math.min(end - passed, node.length));
    passed += node.length;
  }
  return range;
}
