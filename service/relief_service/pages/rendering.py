"""Turns templates into pages. Users' text is escaped, and a policy forbids all that is not ours."""

import re
from base64 import b64encode
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from relief_core.data.notes import counted
from relief_core.reading.options import ReadOptions

STATIC = Path(__file__).with_name("static")
LONGEST_NAME = 80

_STYLE = (STATIC / "report.css").read_text(encoding="utf-8")
_STYLE_HASH = b64encode(sha256(_STYLE.encode()).digest()).decode()
_NOTHING = "default-src 'none'; form-action 'none'; img-src data:"
REPORT_POLICY = f"{_NOTHING}; base-uri 'none'; style-src 'sha256-{_STYLE_HASH}'"
# The application shows reports within itself, so it allows their style as well as its own files.
APP_POLICY = (
    f"{_NOTHING}; base-uri 'self'; style-src 'sha256-{_STYLE_HASH}' 'self'; "
    "script-src 'self'; connect-src 'self'"
)


def shortened(name: str) -> str:
    """Keeps both ends, since long names often differ only in the last word."""
    half = LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[:half]}…{name[-half:]}"


def with_code(message: str) -> Markup:
    """A message of the API, with the `fields` that it names set as code."""
    return Markup(re.sub(r"`([^`\s]+)`", r"<code>\1</code>", str(escape(message))))


def number(value: float, decimals: int = 3) -> str:
    return f"{value:z,.{decimals}f}".replace("-", "−")


def share(fraction: float) -> str:
    """In whole percent, which never rounds to nothing or to everything."""
    if 0 < fraction < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= fraction < 1 else f"{fraction:z.0%}".replace("-", "−")


def moment(time: datetime) -> str:
    time = time.astimezone(UTC)
    return f"{time.day} {time:%b %Y, %H:%M} UTC"


_templates = Environment(
    loader=PackageLoader("relief_service.pages"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.globals |= {
    "style": Markup(_STYLE),
    "report_policy": REPORT_POLICY,
    "read_options": ReadOptions.model_json_schema()["properties"],
}
_templates.filters |= {
    "counted": counted,
    "moment": moment,
    "number": number,
    "share": share,
    "shortened": shortened,
    "with_code": with_code,
}


def render(template: str, **context: object) -> str:
    return _templates.get_template(template).render(context)


def html_response(html: str, policy: str = REPORT_POLICY) -> HTMLResponse:
    headers = {
        "Content-Security-Policy": f"{policy}; frame-ancestors 'none'",
        "Cache-Control": "no-store",
    }
    return HTMLResponse(html, headers=headers)
