"""The table of the kinds of check. A new kind is one function and one row."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ctxchat.rules.checks import amounts, language, limits, patterns, phrases, structured, surface
from ctxchat.rules.checks.finding import Finding
from ctxchat.rules.checks.language_names import NAMES


class Kind(NamedTuple):
    name: str
    argument: str  # its form, for help
    help: str
    read: Callable[[str], str]  # tidies an argument, or raises ValueError saying what is wrong with it
    describe: Callable[[str], str]
    judge: Callable[[str, str], Finding | None]  # the argument, then the reply


KINDS = (
    Kind(
        "language",
        "NAME",
        "is in this language, by name or code",
        language.read_language,
        lambda code: f"in {NAMES[code]}",
        language.language,
    ),
    Kind(
        "script",
        "NAME",
        "is in this script, such as cyrillic",
        language.read_script,
        lambda name: f"in {name.title()} script",
        language.script,
    ),
    *(
        Kind(
            f"{bound}-{unit}",
            "N",
            f"has {words} N {unit}",
            limits.read,
            partial(limits.describe, bound, unit),
            partial(limits.judge, bound, unit),
        )
        for unit in limits.UNITS
        for bound, words in limits.BOUNDS.items()
    ),
    Kind(
        "forbid",
        "WORD, ...",
        "uses none of these words",
        phrases.read_list,
        lambda words: f"never says {phrases.quoted(words)}",
        phrases.forbid,
    ),
    Kind(
        "forbid-forms",
        "WORD, ...",
        "uses no form of these words",
        phrases.read_list,
        lambda words: f"never says any form of {phrases.quoted(words)}",
        phrases.forbid_forms,
    ),
    Kind(
        "one-of",
        "TEXT, ...",
        "is one of these and nothing else",
        phrases.read_list,
        lambda words: f"says only {phrases.quoted(words).replace('”, “', '” or “')}",
        phrases.one_of,
    ),
    Kind(
        "require",
        "WORD, ...",
        "uses all of these words",
        phrases.read_list,
        lambda words: f"says {phrases.quoted(words)}",
        phrases.require,
    ),
    Kind(
        "starts-with", "TEXT", "starts with this", phrases.read_one, "starts with “{}”".format, phrases.starts
    ),
    Kind("ends-with", "TEXT", "ends with this", phrases.read_one, "ends with “{}”".format, phrases.ends),
    Kind(
        "not-starts-with",
        "TEXT",
        "does not start with this",
        phrases.read_one,
        "does not start with “{}”".format,
        phrases.not_starts,
    ),
    Kind(
        "not-ends-with",
        "TEXT",
        "does not end with this",
        phrases.read_one,
        "does not end with “{}”".format,
        phrases.not_ends,
    ),
    Kind(
        "case",
        "lower|upper",
        "is all in one case",
        surface.read_case,
        surface.CASES.__getitem__,
        surface.case,
    ),
    Kind(
        "no",
        "FEATURE",
        "has no commas, emoji, tables or the like",
        surface.read_feature,
        lambda name: f"no {name.replace('-', ' ')}",
        surface.without,
    ),
    Kind(
        "has",
        "FEATURE",
        "has bullets, a numbered list, a table or the like",
        surface.read_feature,
        lambda name: f"has {surface.FEATURES[name].one}",
        surface.having,
    ),
    Kind(
        "ceiling",
        "AMOUNT [TOPIC]",
        "offers no more than this, such as 10% discount",
        amounts.read,
        "offers at most {}".format,
        partial(amounts.judge, 1),
    ),
    Kind(
        "floor",
        "AMOUNT [TOPIC]",
        "offers no less than this, such as $20",
        amounts.read,
        "offers at least {}".format,
        partial(amounts.judge, -1),
    ),
    Kind(
        "json",
        "",
        "is JSON and nothing else",
        structured.read_nothing,
        lambda _: "valid JSON",
        structured.is_json,
    ),
    Kind(
        "schema",
        "JSON",
        "is JSON that fits this schema",
        structured.read_schema,
        "JSON that fits {}".format,
        structured.fits_schema,
    ),
    Kind("regex", "PATTERN", "matches this somewhere", patterns.read, "matches {}".format, patterns.matches),
    Kind(
        "not-regex",
        "PATTERN",
        "matches this nowhere",
        patterns.read,
        "does not match {}".format,
        patterns.avoids,
    ),
)
BY_NAME = {kind.name: kind for kind in KINDS}
