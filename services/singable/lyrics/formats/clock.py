"""Times as lyric and subtitle files write them."""

CLOCK = r"(?:\d{1,3}:)?\d{1,2}:\d{1,2}(?:[.,]\d{1,6})?"


def seconds(time: str) -> float:
    """The seconds in a time written as hours:minutes:seconds. The first two may be missing."""
    parts = reversed(time.replace(",", ".").split(":"))
    return round(sum(float(part) * 60.0**place for place, part in enumerate(parts)), 3)
