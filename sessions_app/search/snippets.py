SNIPPET_CHARS = 200
LEAD_CHARS = 40

Range = tuple[int, int]


def snippet(text: str, ranges: list[Range]) -> tuple[str, list[Range]]:
    """The text around the first range, and the ranges within that: in order, and none overlapping."""
    first = min(ranges, default=(0, 0))[0]
    start = 0
    if first > LEAD_CHARS:
        start = text.find(" ", first - LEAD_CHARS, first) + 1 or first - LEAD_CHARS
    end = start + SNIPPET_CHARS
    before, after = "…" if start else "", "…" if end < len(text) else ""

    shift = len(before) - start
    marks: list[Range] = []
    for low, high in sorted((low + shift, min(high, end) + shift) for low, high in ranges if low < end):
        if marks and low <= marks[-1][1]:
            marks[-1] = (marks[-1][0], max(high, marks[-1][1]))
        else:
            marks.append((low, high))
    return before + text[start:end] + after, marks
