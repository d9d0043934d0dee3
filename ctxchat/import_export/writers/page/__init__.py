"""Export as one web page, with the transcript beside each request. It needs no network and can use none."""

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path

from ctxchat.context.labels import dollars, percent
from ctxchat.import_export.fields import is_picture
from ctxchat.import_export.writers import captions
from ctxchat.import_export.writers.json_text import array, dumps
from ctxchat.import_export.writers.markup import as_html
from ctxchat.import_export.writers.page.views import PageTranscript, Views
from ctxchat.import_export.writers.templates import render
from ctxchat.store.reader import Reader
from ctxchat.text import one_line


def write(reader: Reader) -> Iterator[str]:
    here = Path(__file__).parent
    style, script = ((here / name).read_text("utf-8") for name in ("page.css", "page.js"))
    transcript = PageTranscript(reader)
    return render(
        here / "page.html",
        title=captions.title(reader),
        about=captions.dotted(captions.about(reader), *_totals(reader)),
        transcript=transcript,
        data=_data(reader, transcript),
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
        captions=captions,
        as_html=as_html,
        is_picture=is_picture,
        one_line=one_line,
    )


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
        yield f"~{dollars(totals.dollars)}" + (" or more" if totals.unpriced else "")


def _hash(source: str) -> str:
    return "sha256-" + b64encode(sha256(source.encode()).digest()).decode()
