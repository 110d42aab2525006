import random

LINES = [
    *("", "", "", "plain **bold** text", "# Heading", "===", "---", "> quoted", "    indented"),
    *("- item", "  - nested", "  continued", "1. first", "2. second", "```py", "```", "~~~"),
    *("| a | b |", "|---|--:|", "**注意：**先备份", "see [this][ref]", "crlf\r"),
    *(" - shifted", "-", "- a | b", "-|-", "- [x] done", "[ref]: https://example.com/early", '"a title"'),
]
# How a block opens, and the lines that keep it open.
LONG_BLOCKS = {
    "sections": ("", ["## Title\n\nText.\n"]),
    "table": ("| a | b |\n|---|--:|\n", ["| 1 | **2** |", "| 3 |", "4 | 5 | 6"]),
    "list": ("", ["- item", "- [ ] task\n  more", "- loose\n", "- outer\n  - inner"]),
    "numbered list": ("7. seventh\n", ["1. item", "10. wider\nlazy"]),
    "nested list": ("1. outer\n", ["   - inner", "   - inner\n     - innermost"]),
    "long item": ("- item\n\n", ["  text\n", "  ```\n  code\n  ```"]),
    "quotation": ("> text\n>\n", ["> text\n>", "> - item\n>", "> # Heading", "> text\nlazy\n>"]),
    "quoted table": ("> | a |\n> |---|\n", ["> | 1 |"]),
    "after a definition": ("[ref]: https://example.com/\n\n", ["see [ref]\n"]),
}


def long_block(rng, name, length, strays=0):
    opening, usual = LONG_BLOCKS[name]
    lines = rng.choices(usual, k=length)
    for _ in range(strays):
        lines.insert(rng.randrange(length), rng.choice(["", "  ", "   ", "> "]) + rng.choice(LINES))
    return opening + "\n".join(lines)


def test_a_text_parses_the_same_in_pieces_as_whole(probe):
    rng = random.Random(0)
    texts = ["\n".join(rng.choices(LINES, k=30)) for _ in range(300)]
    texts += [f"{text}\n\n[ref]: https://example.com/page\n\n{text}" for text in texts[:30]]
    texts += [
        long_block(rng, name, 20, strays) for name in LONG_BLOCKS for strays in range(6) for _ in range(6)
    ]

    def pieces(text):
        cuts = sorted(rng.sample(range(1, len(text)), len(text) // 4))
        return [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]

    streamed = probe("parseInPieces", [pieces(text) for text in texts])
    whole = probe("parseInPieces", [[text] for text in texts])
    assert [
        text for text, a, b in zip(texts, streamed, whole, strict=True) if a["blocks"] != b["blocks"]
    ] == []


def test_a_piece_costs_no_more_as_its_block_grows(probe):
    texts = [long_block(random.Random(0), name, 400) for name in LONG_BLOCKS]
    streamed = probe("parseInPieces", [text.splitlines(keepends=True) for text in texts])
    costs = {name: result["newTokens"] for name, result in zip(LONG_BLOCKS, streamed, strict=True)}
    assert {name: cost for name, cost in costs.items() if cost > 60} == {}
