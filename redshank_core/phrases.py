"""Numbers, times and other people's text, as they are shown to a person."""

from datetime import UTC, datetime

_UNITS = ((86_400, "day", "d"), (3600, "hour", "h"), (60, "minute", "min"))


def count(number: float, noun: str) -> str:
    return f"{round(number):,} {noun}{'' if round(number) == 1 else 's'}"


def duration(seconds: float, *, short: bool = False) -> str:
    """Such as "5 minutes", or for a table "5 min"."""
    if seconds < 1:
        return "<1 s" if short else "under a second"
    size, noun, symbol = next((unit for unit in _UNITS if seconds >= 2 * unit[0]), (1, "second", "s"))
    return f"{seconds / size:.0f} {symbol}" if short else count(seconds / size, noun)


def utc(seconds: float) -> str:
    return f"{datetime.fromtimestamp(min(max(seconds, 0), 2**37), UTC):%Y-%m-%dT%H:%M:%SZ}"


def printable(text: str) -> str:
    """Text from a topic or from the network must not steer a terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)
