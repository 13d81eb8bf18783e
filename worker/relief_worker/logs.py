"""Structured logs on standard error: JSON lines, or plain text at a terminal."""

import logging
import sys
import traceback

import structlog
from structlog.typing import EventDict, Processor

log: structlog.stdlib.BoundLogger = structlog.get_logger("relief")
# Not in a closure: `log` keeps its first processors, and a fork takes another role.
_process: dict[str, str] = {}


def _add_role(logger: object, method: str, event: EventDict) -> EventDict:
    return {**event, **_process}


def _trace_without_message(logger: object, method: str, event: EventDict) -> EventDict:
    """An exception's message may quote a cell or a URL, so only its type and place are logged."""
    if raised := event.pop("exc_info", None):
        kind, _, trace = raised if isinstance(raised, tuple) else sys.exc_info()
        event["exception"] = "".join(traceback.format_tb(trace)) + getattr(kind, "__name__", "")
    return event


def configure_logs(role: str, level: str) -> None:
    _process["role"] = role
    enrich: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _add_role,
        _trace_without_message,
    ]
    render: Processor = (
        structlog.dev.ConsoleRenderer()
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=enrich)
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("relief").setLevel(level.upper())
    logging.captureWarnings(True)
    structlog.configure(
        processors=[
            structlog.stdlib.filter_by_level,
            *enrich,
            structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
        ],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
        cache_logger_on_first_use=True,
    )
