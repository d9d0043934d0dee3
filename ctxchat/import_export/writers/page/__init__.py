"""Export as one web page, with the transcript beside each request. It needs no network and can use none."""

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.resources import files

from ctxchat.context.labels import dollars, percent
from ctxchat.import_export.writers import captions
from ctxchat.import_export.writers.json_text import array, dumps
from ctxchat.import_export.writers.page.transcript import PageTranscript, escaped
from ctxchat.import_export.writers.page.views import Views
from ctxchat.store.reader import Reader

_START = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; base-uri 'none'; \
form-action 'none'; style-src '{style_hash}'; script-src '{script_hash}'">
<meta http-equiv="x-dns-prefetch-control" content="off">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<header id="top"><h1 dir="auto">{title}</h1><p>{about}</p></header>
<main>
<section id="transcript" aria-label="Transcript" tabindex="0">
"""
_INSPECTOR = """</section>
<aside id="inspector" aria-label="What was sent" hidden>
<nav>
<button id="previous" aria-label="Previous request" title="Previous (←)">←</button>
<select id="choice" aria-label="Request"></select>
<button id="next" aria-label="Next request" title="Next (→)">→</button>
</nav>
<div id="timeline" title="Each bar is a request's size. The solid part came from the cache."></div>
<div id="view" tabindex="0"></div>
<footer>
<span data-fate="sent">sent</span> <span data-fate="summarised">summarised</span>
<span data-fate="offloaded">offloaded</span> <span data-fate="dropped">dropped</span>
<span data-fate="later">later</span> <span>~ estimated</span>
</footer>
</aside>
</main>
<noscript><p>Allow this page's script to see each request beside the transcript.</p></noscript>
<script id="data" type="application/json">"""


def write(reader: Reader) -> Iterator[str]:
    style, script = (files(__name__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js"))
    yield _START.format(
        title=escaped(captions.title(reader)),
        about=escaped(captions.dotted(captions.about(reader), *_totals(reader))),
        style=style,
        style_hash=_hash(style),
        script_hash=_hash(script),
    )
    transcript = PageTranscript(reader)
    yield from transcript.html()
    yield _INSPECTOR
    # With no "<" in it, no text can end the element that holds it.
    yield from (piece.replace("<", "\\u003c") for piece in _data(reader, transcript))
    yield f"</script>\n<script>{script}</script>\n</body>\n</html>\n"


def _data(reader: Reader, transcript: PageTranscript) -> Iterator[str]:
    views = Views(reader, transcript)
    yield f'{{"leaf": {reader.leaf}, "parents": {dumps(transcript.parents)}, "events": '
    yield dumps(transcript.events) + ',\n"views": '
    yield from array(views.rows())
    yield ',\n"blocks": '
    yield from array(views.blocks())
    yield "}"


def _totals(reader: Reader) -> Iterator[str]:
    totals = reader.requests.totals()
    if totals.requests:
        yield f"cache hits {percent(totals.hit_rate)}"
    if totals.dollars:
        yield f"~{dollars(totals.dollars)}" + (" and some unpriced" if totals.unpriced else "")


def _hash(source: str) -> str:
    return "sha256-" + b64encode(sha256(source.encode()).digest()).decode()
