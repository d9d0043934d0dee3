"""Showing what came of a line, and giving the line back where it failed."""

from typing import TYPE_CHECKING

from ctxchat.chat.host import Offer, Outcome
from ctxchat.errors import CtxchatError
from ctxchat.ui.output import is_short
from ctxchat.ui.runner import STOPPED, Job

if TYPE_CHECKING:
    from ctxchat.ui.screen import MainScreen


def present(screen: "MainScreen", job: Job, outcome: Outcome) -> None:
    text = (outcome.output or "").strip("\n")
    offers = () if outcome.error else outcome.offers
    if not is_short(text, screen.size.width):
        screen.output.open("/redact" if job.command == "redact" else job.line, text)
        text = ""
    if text or offers:
        screen.notices.add(text, "output", offers)
    if outcome.error:
        _failed(screen, job, outcome, outcome.error)
    if outcome.quit:
        screen.app.exit()


def _failed(screen: "MainScreen", job: Job, outcome: Outcome, error: CtxchatError) -> None:
    composer, offers = screen.composer, outcome.offers
    if not screen.runner.running:
        screen.action_unqueue()  # what was queued took this line's success for granted
    if job.draft and outcome.unanswered:
        composer.restore(job.draft)
        offers = tuple(offer for offer in offers if offer.command != "/retry")  # Enter does that
    elif job.draft and job.command and error.code != STOPPED:
        composer.restore(job.draft)
        if composer.draft == job.draft:
            composer.select_all()  # to be mended, or typed over
    if error.code != STOPPED:
        screen.notices.add(error.message, "error", offers)
    elif not job.command and not outcome.unanswered:
        screen.notices.add("Stopped.", "info", [Offer("ask again", "/retry")])
    else:
        screen.footer.flash("Stopped.")
