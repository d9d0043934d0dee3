"""HTML from templates, in which every value is escaped unless it is marked safe."""

from collections.abc import Iterator
from pathlib import Path

import jinja2

from ctxchat.import_export.writers.captions import shown


def render(template: Path, **values: object) -> Iterator[str]:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(template.parent),
        autoescape=True,
        finalize=lambda value: shown(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(template.name).generate(values)
