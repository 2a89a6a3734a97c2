"""Messages for the user. They go through `logging`, and so to standard error unless diverted."""

import logging
import re

from lcparse.errors import InputError

_CONTROLS = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f]")  # all but the tab and the line feed


def visible(text: str) -> str:
    """Spell out control characters, which a terminal would obey. JSON stays the same JSON."""
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def _make_visible(record: logging.LogRecord) -> bool:
    if _CONTROLS.search(message := record.getMessage()):
        record.msg, record.args = visible(message), ()
    return True


log = logging.getLogger("lcparse")
log.addFilter(_make_visible)  # messages quote users' words


def report(cause: str, source: str | None, line: int | None) -> None:
    """Tell of a fault in the input that does not stop the work."""
    log.warning("%s", InputError(cause, source, line))
