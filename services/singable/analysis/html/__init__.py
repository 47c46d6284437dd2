"""Renders a report as HTML. It has no script or style attribute, so a strict CSP allows it."""

from importlib.resources import files

from iso639 import Language, LanguageNotFoundError
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from singable.analysis import layout, wording
from singable.analysis.html import drawings
from singable.analysis.html.differences import differing_words
from singable.analysis.results import Report
from singable.terminal import printable

__all__ = ["STYLESHEET", "evidence_html", "page_html"]

STYLESHEET = files(__package__).joinpath("evidence.css").read_text(encoding="utf-8")


def _without_controls(value: object) -> object:
    """The value without control characters. Any string that is not markup may be a user's."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _language_name(code: str) -> str:
    try:
        return Language.match(code.partition("-")[0]).name.partition(" (")[0]
    except LanguageNotFoundError:
        return code


_templates = Environment(
    loader=PackageLoader(__name__, "."),
    autoescape=True,
    finalize=_without_controls,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals.update(
    say=wording,
    draw=drawings,
    layout=layout,
    language_name=_language_name,
    differing=differing_words,
)


def evidence_html(report: Report) -> str:
    """The report as a fragment, for a page that loads `STYLESHEET` and states the verdict."""
    return _templates.get_template("evidence.html").render(report=report)


def page_html(report: Report) -> str:
    """The report as a whole file, which loads nothing else."""
    return _templates.get_template("page.html").render(report=report)
