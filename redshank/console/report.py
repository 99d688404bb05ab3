"""`redshank scan --report`: the console's incident and device views, as one file."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from redshank.console.devices import list_devices
from redshank.console.page import render_page
from redshank.console.rows import PAGE_SIZE, TIMELINE_BARS, TIMELINE_STEPS, row_of
from redshank.scanning import Scan
from redshank_core.feedback.suppression import Suppressor
from redshank_core.incident import Incident


def render_report(
    scan: Scan, files: Sequence[str], incidents: Sequence[Incident], feedback: Suppressor
) -> str:
    profiles = scan.detector.profiles(scan.segment)
    described = ((scan.segment, asdict(each) | {"device": each.device.model_dump()}) for each in profiles)
    involved = (
        (each.segment, each.device, each.severity.rank, int(not each.suppressed_by))
        for each in reversed(incidents)
        if each.device
    )
    problems = scan.replay.problems
    return render_page(
        {
            # The folders would tell the reader about the sender's machine.
            "files": ["standard input" if name == "-" else Path(name).name for name in files],
            "flows": scan.replay.tally.flows,
            "warnings": [_without_folders(text, files) for text in (*problems.errors, *problems.warnings)],
            "incidents": [
                {"row": row_of(each, feedback), "incident": each.model_dump(mode="json")}
                for each in incidents
            ],
            "devices": list_devices(described, involved),
            "paging": {"size": PAGE_SIZE, "bars": TIMELINE_BARS, "steps": TIMELINE_STEPS},
        }
    )


def _without_folders(text: str, files: Sequence[str]) -> str:
    for name in files:
        text = text.replace(name, Path(name).name)
    return text
