"""Writing the report files that were asked for."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ctxchat.errors import UsageError
from ctxchat.import_export.writers.templates import render
from ctxchat.lab.report import LabReport
from ctxchat.lab.writers import plots
from ctxchat.lab.writers.data import as_csv
from ctxchat.lab.writers.text import PUBLISHED
from ctxchat.settings.files import write_file
from ctxchat.text import counted, one_line


def as_html(report: LabReport) -> str:
    helpers = {"plots": plots, "counted": counted, "one_line": one_line}
    return "".join(
        render(Path(__file__).with_name("page.html"), report=report, published=PUBLISHED, **helpers)
    )


_FORMS = {"csv": as_csv, "html": as_html}


def wanted(given: Mapping[str, Any]) -> dict[str, Path]:
    """The file for each form. A path that cannot be written is refused before the run, not after it."""
    files = {form: Path(os.path.expanduser(given[form])) for form in _FORMS if given.get(form)}  # noqa: PTH111 (pathlib's raises for an unknown ~user)
    for form, path in files.items():
        place = path if os.path.exists(path) else path.parent  # noqa: PTH110 (pathlib's raises for a name that is too long)
        if place.is_dir() == (place == path) or not os.access(place, os.W_OK):
            raise UsageError(f"--{form} cannot write {path}. Name a file in a folder that you can write to.")
    if len({path.absolute() for path in files.values()}) < len(files):
        raise UsageError("--csv and --html name the same file. Give each its own.")
    return files


def save(report: LabReport, files: Mapping[str, Path]) -> list[str]:
    """A line for each file written."""
    for form, path in files.items():
        write_file(path, [_FORMS[form](report)])
    return [f"Wrote {path}." for path in files.values()]
