"""The library: what goes in, how it is split, and what a question brings out."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ctxchat.context.tokens import count
from ctxchat.errors import CtxchatError
from ctxchat.tools.library import Library
from ctxchat.tools.sections import SECTION_LIMIT, split
from tests.support.mcp_server import varied_text

HANDBOOK = """# Shop
## Refunds
The shop refunds a purchase within 14 days. Bring the receipt.
## Delivery
The shop delivers parcels on Tuesdays. Delivery abroad costs 12 euros.
## Hours
The shop opens at nine and closes at six. The café closes at five.
"""
seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))


def write(files):
    for name, content in files.items():
        path = Path("docs", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def shelve(files):
    write(files)
    library = Library()
    library.add(Path("docs"))
    return library


@pytest.mark.skipif(sys.platform == "win32", reason="makes links and pipes")
def test_what_cannot_or_should_not_be_read_is_skipped_with_its_reason():
    key = "-----BEGIN PRIVATE KEY-----\n" + "A" * 64
    write({"b.md": "Bee", "a/z.txt": "Zed".encode("utf-16"), "blob": bytes(99), "huge": "x", "none": ""})
    write({".git/config": "x", ".env.local": "K=1", "id_rsa": "x", "deploy": key})
    os.truncate("docs/huge", 10**9)
    os.mkfifo("docs/pipe")
    Path("docs/loop").symlink_to(".")
    library = Library()
    with ThreadPoolExecutor() as pool:
        added = pool.submit(library.add, Path("docs")).result()
    assert (added.files, added.sections) == (["docs/a/z.txt", "docs/b.md"], 2)
    assert library.whole() == "[docs/a/z.txt]\nZed\n\n[docs/b.md]\nBee"
    assert library.retrieve("zed", 100).picks
    reasons = {
        ".env.local": "secrets",
        ".git": "hidden",
        "blob": "binary",
        "deploy": "secrets",
        "huge": "large",
    }
    reasons |= {"id_rsa": "secrets", "loop": "link", "none": "empty", "pipe": "pipe"}
    assert [name for name, _ in added.skipped] == [f"docs/{name}" for name in reasons]
    assert all(word in reason for word, (_, reason) in zip(reasons.values(), added.skipped, strict=True))
    with pytest.raises(CtxchatError, match="nowhere"):
        library.add(Path("nowhere"))


def test_adding_again_refreshes_and_never_doubles():
    library = shelve({"a.md": "apples", "b.md": "bananas", "c.md": "cherries"})
    before = library.tokens
    write({"a.md": "apricots"})
    Path("docs/b.md").unlink()
    library.add(Path("docs/../docs"))
    library.add(Path("docs/c.md"))
    assert library.whole() == "[docs/a.md]\napricots\n\n[docs/c.md]\ncherries"
    assert library.tokens == count(library.whole()) < before
    assert not library.retrieve("apples bananas", 100).picks
    assert library.retrieve("apricot", 100).picks[0][0].id == "docs/a.md#1"


def test_files_of_one_name_stay_apart_and_the_cached_start_holds():
    write({"x/n.md": "one", "y/n.md": "two"})
    library = Library()
    library.add(Path("docs/y/n.md"))
    before = library.whole()
    library.add(Path("docs/x/n.md"))
    assert [section.id for section in library.sections] == ["n.md#1", "n (2).md#1"]
    assert library.whole().startswith(before)


def test_a_full_library_skips_the_rest(monkeypatch):
    monkeypatch.setattr("ctxchat.tools.library.TEXT_LIMIT", 10)
    monkeypatch.setattr("ctxchat.tools.library.FILE_LIMIT", 2)
    write(dict.fromkeys("abcd", "sixsix"))
    added = Library().add(Path("docs"))
    assert (added.files, [name for name, _ in added.skipped]) == (["docs/a"], ["docs/b", "docs/c"])


def test_comments_in_code_are_not_headings():
    text = "Intro\n\nTop\n===\n\n## Run ##\n```sh\n# comment\n```\n## C#\nSharp"
    assert [section.title for section in split("a.md", text)] == ["Intro", "Top › Run", "Top › C#"]
    assert len(list(split("a.py", "# one\nx = 1\n# two\ny = 2"))) == 1


@seeded
@given(st.lists(st.sampled_from(["# ", "\n", "\n\n", "```", "===", "---", "word ", "x" * 900, "語。" * 400])))
def test_sections_are_bounded_and_lose_nothing(parts):
    text = "".join(parts)
    sections = list(split("a.md", text))
    assert all(0 < len(section.text) <= SECTION_LIMIT for section in sections)
    assert "".join("".join(section.text for section in sections).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("question", "title"),
    [
        ("How long does it take to get refunded?", "Refunds"),
        ("What does the shop charge for delivering abroad?", "Delivery"),
        ("when does the CAFE close", "Hours"),
    ],
)
def test_three_sections_are_enough_for_a_strong_match(question, title):
    found = shelve({"shop.md": HANDBOOK}).retrieve(question, 500)
    assert ([section.title for section, _ in found.picks], found.weak) == ([f"Shop › {title}"], None)
    assert 0.1 < found.picks[0][1] <= 1


@pytest.mark.parametrize(
    ("question", "tokens", "reason"),
    [
        ("Can I bring my dog on holiday to Spain?", 500, "not “dog”"),
        ("Does the shop sell bicycles?", 500, "“bicycles”"),
        ("quantum physics", 500, "No section mentions “quantum”"),
        ("What about that?", 500, "no words"),
        ("refunds", 5, "does not fit"),
        ("shop", 50, "single none out"),
    ],
)
def test_a_weak_result_is_flagged_with_the_reason(question, tokens, reason):
    assert reason in shelve({"shop.md": HANDBOOK}).retrieve(question, tokens).weak


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("退款需要几天？", "zh"),
        ("猫", "zh"),
        ("会議は何時から始まりますか", "ja"),
        ("배송은 언제 오나요", "ko"),
        ("ПАСПОРТ", "ru"),
        ("किताब", "hi"),
        ("office", "pdf"),
    ],
)
def test_other_scripts_are_found(question, name):
    texts = {
        "zh": "退款需要十四天。我有一只猫",
        "ja": "会議は十時に始まります。",
        "ko": "배송은 화요일에 옵니다",
    }
    library = shelve(texts | {"ru": "Возьмите паспорт", "hi": "यह किताब है", "pdf": "The oﬃce"})
    found = library.retrieve(question, 500)
    assert (found.picks[0][0].source, found.weak) == (f"docs/{name}", None)


def test_any_text_is_a_safe_query():
    library = shelve({"shop.md": HANDBOOK})
    syntax = st.sampled_from(
        ['"', "*", " NEAR(", " AND ", " NOT ", "title:", "^", "\0", "\ud800", "shop", "語"]
    )

    @seeded
    @given(st.lists(syntax | st.text()).map("".join))
    def check(query):
        found = library.retrieve(query, 500)
        assert found.picks or found.weak

    check()


def test_one_fact_is_found_in_a_large_library_within_the_budget():
    files = {f"{n}.txt": varied_text(30_000, n) for n in range(10)}
    files["7.txt"] += "\nThe harbour's wifi password is marzipan."
    library = shelve(files)
    found = library.retrieve("What is the wifi password at the harbour?", 800)
    assert "marzipan" in found.text and not found.weak and len(found.near_misses) == 5
    common = library.retrieve("copper engine", 2000)
    assert common.weak and 0 < count(common.text) <= 2000
    assert library.tokens == pytest.approx(count(library.whole()), rel=0.03)


def test_the_menu_gives_up_detail_to_fit_and_every_line_opens():
    library = shelve({f"{folder}/{n}.md": HANDBOOK for folder in ("north", "south") for n in range(10)})
    for tokens, lines in [(5000, 60), (500, 20), (170, 20), (30, 2)]:
        menu = library.menu(tokens)
        assert count(menu) <= tokens and len(menu.splitlines()) == lines
        assert all("Refunds" in library.open(line) or "#" in line for line in menu.splitlines())
    assert count(library.menu(8)) <= 8 and library.menu(0) == ""


def test_open_takes_an_id_a_title_or_a_name_and_never_a_path_outside():
    library = shelve({"shop.md": HANDBOOK, "a/n.md": "one", "b/n.md": "two"})
    for name in ("docs/shop.md#2", "[shop.md#2]", "delivery", "docs/shop.md#2: Shop › Delivery"):
        assert "Tuesdays" in library.open(name) and "receipt" not in library.open(name)
    assert HANDBOOK.strip() in library.open("SHOP.md")
    assert "docs/b/n.md#1" in library.open("n.md")
    Path("outside").write_text("private")
    for name in ("docs/../outside", "", "docs/shop.md#9"):
        with pytest.raises(CtxchatError, match="nothing called"):
            library.open(name)
