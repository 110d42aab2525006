const AT_END_PX = 8;

/** Keeps a transcript at its end while it grows or, once the reader has moved away, keeps their place. */
export class Scrolling {
  private isFollowing = true;
  private lastTop = 0;
  private anchors: { row: HTMLElement; top: number }[] = [];
  private readonly observer = new ResizeObserver(() => this.settle());
  private readonly listeners = new AbortController();

  constructor(
    private readonly viewport: HTMLElement,
    private readonly content: HTMLElement,
    private readonly onChange: (isFollowing: boolean, isAtEnd: boolean) => void,
  ) {
    const { signal } = this.listeners;
    viewport.addEventListener("scroll", () => this.scrolled(), { signal, passive: true });
    // What the reader selects or unfolds must not move away from under them.
    document.addEventListener("selectionchange", () => this.hasSelection && this.stay(), { signal });
    content.addEventListener("click", (event) => isDisclosure(event.target) && this.stay(), {
      signal,
      capture: true,
    });
    this.observer.observe(content);
    this.observer.observe(viewport);
    this.follow();
  }

  follow(): void {
    this.isFollowing = true;
    this.settle();
  }

  stay(): void {
    this.compensate();
    this.isFollowing = false;
    this.takeBearings();
  }

  stop(): void {
    this.observer.disconnect();
    this.listeners.abort();
  }

  private get isAtEnd(): boolean {
    const { scrollHeight, scrollTop, clientHeight } = this.viewport;
    return scrollHeight - scrollTop - clientHeight <= AT_END_PX;
  }

  private get hasSelection(): boolean {
    const selection = getSelection();
    return selection?.type === "Range" && this.content.contains(selection.anchorNode);
  }

  private scrolled(): void {
    const moved = this.viewport.scrollTop - this.lastTop;
    this.compensate();
    if (moved < 0 && !this.isAtEnd) this.isFollowing = false;
    if (moved > 0 && this.isAtEnd && !this.hasSelection) this.isFollowing = true;
    this.takeBearings();
  }

  private settle(): void {
    if (this.isFollowing) this.viewport.scrollTop = this.viewport.scrollHeight;
    this.compensate();
    if (this.isAtEnd && !this.hasSelection) this.isFollowing = true;
    this.takeBearings();
  }

  /** Undoes what rows that came or went above have done to the reader's place. Safari does not. */
  private compensate(): void {
    const anchor = this.anchors.find(({ row }) => row.isConnected);
    const shift = anchor && !this.isFollowing ? anchor.row.offsetTop - anchor.top : 0;
    if (shift) this.viewport.scrollTop += shift;
  }

  private takeBearings(): void {
    this.lastTop = this.viewport.scrollTop;
    const rows = this.isFollowing
      ? []
      : [...this.content.querySelectorAll<HTMLElement>(":scope > [data-row]")];
    const first = rows.findIndex((row) => row.offsetTop + row.offsetHeight > this.lastTop);
    // The first row in view may be a fold's head, which goes when older steps join it.
    this.anchors = rows.slice(first, first + 3).map((row) => ({ row, top: row.offsetTop }));
    this.onChange(this.isFollowing, this.isAtEnd);
  }
}

function isDisclosure(target: EventTarget | null): boolean {
  return target instanceof Element && target.closest("[aria-expanded], summary") !== null;
}
