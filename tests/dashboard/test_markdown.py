import random

LINES = [
    *("", "", "", "plain **bold** text", "# Heading", "===", "---", "> quoted", "    indented"),
    *("- item", "  - nested", "  continued", "1. first", "2. second", "```py", "```", "~~~"),
    *("| a | b |", "|---|--:|", "**注意：**先备份", "see [this][ref]", "crlf\r"),
]


def test_a_text_parses_the_same_in_pieces_as_whole(probe):
    rng = random.Random(0)
    texts = ["\n".join(rng.choices(LINES, k=30)) for _ in range(300)]
    texts += [f"{text}\n\n[ref]: https://example.com/page\n\n{text}" for text in texts[:30]]

    def pieces(text):
        cuts = sorted(rng.sample(range(1, len(text)), len(text) // 4))
        return [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]

    streamed = probe("parseInPieces", [pieces(text) for text in texts])
    whole = probe("parseInPieces", [[text] for text in texts])
    assert [text for text, a, b in zip(texts, streamed, whole, strict=True) if a != b] == []
