"""Incidents for a person at a terminal: a row each, with its sentence below."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence

from redshank_core.incident import Incident, Kind, Severity
from redshank_core.phrases import duration, printable

_HEADINGS = ("SEVERITY", "KIND", "CATEGORY", "SOURCE", "TARGET", "FIRST SEEN (UTC)", "LASTED", "FLOWS")
_ALWAYS_SHOWN = 5
# Enough for `alerts mark`.
_NAMED = 8
_SHORT_ID = 8
_STYLES = {
    Severity.LOW: "cyan",
    Severity.MEDIUM: "yellow",
    Severity.HIGH: "red",
    Severity.CRITICAL: "bold red",
}


def print_incident_table(incidents: Iterable[Incident], *, heading: bool = True) -> None:
    rows = [(_cells(incident), _sentence(incident), _STYLES[incident.severity]) for incident in incidents]
    widths = [max(map(len, column)) for column in zip(_HEADINGS, *(row[0] for row in rows), strict=True)]
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    # A narrow terminal loses the last columns, whose facts the sentence has too.
    while len(widths) > _ALWAYS_SHOWN and sum(widths) + 2 * (len(widths) - 1) > width:
        widths.pop()

    def line(cells: Sequence[str]) -> str:
        return "  ".join(cell.ljust(room) for cell, room in zip(cells, widths, strict=False)).rstrip()

    if heading and rows:
        _print(line(_HEADINGS), "bold")
    for cells, sentence, style in rows:
        _print(line(cells), style)
        _print(textwrap.fill(sentence, width, initial_indent="  ", subsequent_indent="  "))


def _sentence(incident: Incident) -> str:
    notes = [f"id {incident.id[:_SHORT_ID]}"]
    if incident.outcome:
        notes.append(incident.outcome)
    if incident.dest_name and incident.dest_name not in incident.summary:
        notes.append(f"name {incident.dest_name}")
    if incident.related:
        rest = len(incident.related) - _NAMED
        listed = ", ".join(each[:_SHORT_ID] for each in incident.related[:_NAMED])
        notes.append(f"related to {listed}" + f" and {rest} more" * (rest > 0))
    notes += _others("from", incident.sources, incident.more_sources)
    notes += _others("to", incident.targets, incident.more_targets)
    if incident.src_ip and not incident.src_verified:
        notes.append("nothing proves the source address, so do not block it")
    if incident.suppressed_by:
        notes.append("suppressed")
    return f"{incident.summary} ({'; '.join(notes)})"


def _others(word: str, listed: Sequence[str], rest: int) -> list[str]:
    """A sentence only counts a side with several addresses. A few can be named; JSON has more."""
    return [f"{word} {', '.join(listed)}"] if len(listed) > 1 and len(listed) + rest <= _NAMED else []


def _cells(incident: Incident) -> tuple[str, ...]:
    return (
        incident.severity,
        incident.kind,
        incident.category or "-",
        incident.src_ip
        or ("-" if incident.kind in (Kind.ARP_SPOOF, Kind.SPOOFING) and not incident.sources else "many"),
        incident.dest_ip or "many",
        f"{incident.first_seen:%Y-%m-%d %H:%M:%S}",
        duration((incident.last_seen - incident.first_seen).total_seconds(), short=True),
        f"{incident.flow_count:,}",
    )


def _print(text: str, style: str = "") -> None:
    text = "\n".join(map(printable, text.split("\n")))
    if style and sys.stdout.isatty():
        from rich.console import Console

        Console().print(text, style=style, markup=False, highlight=False, emoji=False, soft_wrap=True)
    else:
        print(text, flush=True)
