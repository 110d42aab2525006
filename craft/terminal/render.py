"""How messages and requests look in a terminal."""

import json
from difflib import ndiff

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.markdown import Markdown
from rich.padding import Padding
from rich.panel import Panel
from rich.segment import Segment
from rich.text import Text

from craft.client.changes import EDIT_ARGUMENTS, edit_of, subject_of
from craft.terminal.text import exact, one_line, plain, uncoloured
from events_app.types.messages import Message
from events_app.types.requests import Question, Request

_RESULT_LINES = 4
_MAX_DIFFED_LINES = 200
# Without HTML, which rich would drop: `List<T>` must stay in the text.
_PARSER = MarkdownIt(options_update={"html": False}).enable(["strikethrough", "table"])


class Prose:
    """Markdown, cleaned after parsing too: an entity or a percent-encoded link can spell an escape."""

    def __init__(self, text: str, last_lines: int | None = None) -> None:
        self._markdown = Markdown("", code_theme="ansi_dark", hyperlinks=False)
        self._markdown.parsed = _PARSER.parse(plain(text))
        self._last_lines = last_lines

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = console.render_lines(self._markdown, options, pad=False)
        for line in lines[-self._last_lines :] if self._last_lines else lines:
            yield from (Segment(plain(segment.text), segment.style) for segment in line)
            yield Segment.line()


def message(shown: Message) -> RenderableType:
    body = _body(shown)
    return Padding(body, (0, 0, 0, 4), expand=False) if shown.parent_tool_use_id else body


def call_line(call: Message, mark: str = "", style: str = "") -> Text:
    name = one_line(call.tool_display_name or call.tool_name or "")
    return _line(Text.assemble((mark, style), (name, "bold"), " ", one_line(subject_of(call)[:500])))


def request(asked: Request, page: str) -> RenderableType:
    parts: list[RenderableType] = [Text(plain(asked.description))] if asked.description else []
    arguments = asked.input or {}
    shown = [("description", asked.description)]
    if asked.command:
        parts.append(Text(f"$ {exact(asked.command)}", "bold"))
        shown.append(("command", asked.command))
    elif edit := edit_of(arguments):
        parts += [Text(exact(edit[0]), "bold"), _diff(*edit[1:])]
        shown += [(name, text) for names, text in zip(EDIT_ARGUMENTS, edit, strict=True) for name in names]
    rest = {name: value for name, value in arguments.items() if (name, value) not in shown}
    if rest and not asked.questions:
        parts.append(Text(plain(json.dumps(rest, indent=2, ensure_ascii=False))))
    parts += map(_question, asked.questions or [])
    if asked.plan:
        parts.append(Prose(asked.plan))
    if asked.url:
        parts.append(Text(one_line(asked.url), "underline"))
    if asked.input_blob:
        parts.append(Text(f"This is only a part. The whole is at {page}", "yellow"))
    title = Text(one_line(asked.tool_name or asked.source_name or asked.kind.capitalize()), "bold")
    return Panel(Group(*parts), title=title, title_align="left", border_style="yellow")


def _body(shown: Message) -> RenderableType:
    text = plain(shown.content)
    match shown.role:
        case "user":
            files = "".join(f"\n  + {one_line(file.name)}" for file in shown.attachments)
            return Text.assemble(("> ", "bold cyan"), (text, "bold"), (files, "dim"))
        case "assistant" | "plan":
            return Prose(text)
        case "thinking":
            return Text(text.strip(), "dim italic")
        case "tool":
            return _call(shown)
        case "error":
            title = one_line(shown.error_title or "Error")
            return Text.assemble((f"{title}: ", "bold"), uncoloured(shown.content), style="red")
        case "info" | "auth-request":
            return Text(text, "yellow" if shown.info_level in ("warning", "error") else "dim")


def _call(call: Message) -> RenderableType:
    if call.tool_status == "backgrounded":
        return call_line(call, "… ", "blue").append("  in the background", "dim")
    lines = (call.tool_result or "").rstrip().splitlines()
    shown = [_line(Text(f"  {uncoloured(line[:500])}", "dim")) for line in lines[:_RESULT_LINES]]
    if call.blob or len(lines) > _RESULT_LINES:
        rest = f"{call.blob.size:,} bytes in all" if call.blob else f"{len(lines)} lines in all"
        shown.append(Text(f"  … {rest}", "dim"))
    return Group(call_line(call, *(("✗ ", "red") if call.is_error else ("✓ ", "green"))), *shown)


def _diff(old: str, new: str) -> Text:
    before, after = plain(old).splitlines(), plain(new).splitlines()
    if len(before) + len(after) <= _MAX_DIFFED_LINES:
        lines = [line for line in ndiff(before, after) if not line.startswith("?")]
    else:
        lines = [f"- {line}" for line in before] + [f"+ {line}" for line in after]
    return Text("\n").join(Text(line, {"+": "green", "-": "red"}.get(line[0], "dim")) for line in lines)


def _question(question: Question) -> Text:
    text = Text(plain(question.question), "bold")
    for number, option in enumerate(question.options, 1):
        text.append(f"\n  {number}. {one_line(option.label)}", "not bold")
        text.append(f"  {one_line(option.description or '')}", "not bold dim")
    return text


def _line(text: Text) -> Text:
    text.no_wrap, text.overflow = True, "ellipsis"
    return text
