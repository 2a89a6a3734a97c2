"""The one error that bad input raises."""


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the cause and what to do."""

    def __init__(self, cause: str, source: str | None = None, line: int | None = None) -> None:
        place = [part for part in (source, line and f"line {line}") if part]
        super().__init__(f"{', '.join(place)}: {cause}" if place else cause)
        self.cause = cause
        self.source = source
        self.line = line
