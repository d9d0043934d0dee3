"""A library's table of contents, in as much detail as a number of tokens allows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ctxchat.context.tokens import count
from ctxchat.text import counted, one_line
from ctxchat.tools.sections import FileSection


def menu(sections: Sequence[FileSection], max_tokens: int, below: str = "") -> str:
    """A line a section, else a line a file, else a line a folder, of those inside the folder `below`."""
    lines: Iterable[str] = ()
    for lines in _levels(sections, below.count("/") + 1 if below else 0):
        if (text := _within(lines, max_tokens)) is not None:
            return text
    return _start_of(list(lines), max_tokens)


def _levels(sections: Sequence[FileSection], top: int) -> Iterator[Iterable[str]]:
    yield (f"{section.id}: {section.title}" for section in sections)
    sizes = Counter(section.source for section in sections)
    titles = {section.source: section.title for section in reversed(sections)}
    yield (
        f"{name} ({counted(size, 'section')}): {one_line(titles[name], 60)}" for name, size in sizes.items()
    )
    yield list(sizes)
    # The coarsest level still shows what is in the top folder: one line would offer no choice.
    for depth in range(max((name.count("/") for name in sizes), default=0), top, -1):
        folders = Counter(_folder(name, depth) for name in sizes)
        if len(folders) > 1:
            yield [f"{n} ({counted(size, 'file')})" if n.endswith("/") else n for n, size in folders.items()]


def _folder(name: str, depth: int) -> str:
    parts = name.split("/")
    return name if len(parts) <= depth else "/".join(parts[:depth]) + "/"


def _fitting(lines: Iterable[str], max_tokens: int) -> tuple[list[str], bool]:
    """The first lines that fit, and whether that is all of them."""
    kept: list[str] = []
    for line in lines:
        max_tokens -= count(line) + 1
        if max_tokens < 0:
            return kept, False
        kept.append(line)
    return kept, True


def _within(lines: Iterable[str], max_tokens: int) -> str | None:
    kept, complete = _fitting(lines, max_tokens)
    return "\n".join(kept) if complete else None


def _start_of(lines: list[str], max_tokens: int) -> str:
    room = max_tokens - count(f"… and {len(lines):,} more")
    kept, _ = _fitting(lines, room)
    return "\n".join([*kept, f"… and {len(lines) - len(kept):,} more"]) if room >= 0 else ""
