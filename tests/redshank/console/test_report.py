import json
from contextlib import closing

import pytest
from playwright.sync_api import expect

from redshank.console.page import render_page
from redshank.console.queries import Filter, find_incidents
from redshank.console.rows import PAGE_SIZE, TIMELINE_BARS, TIMELINE_STEPS, row_of
from redshank.console.store import Store
from redshank_core.incident import Kind, Severity
from tests.browser import fits_a_phone, open_page
from tests.command import redshank
from tests.redshank.builders import HOSTILE, START, hostile_capture, incident


@pytest.fixture(scope="module")
def page():
    with open_page() as page:
        yield page


def test_a_report_is_one_file_in_which_names_stay_text(page, tmp_path):
    report = tmp_path / "report.html"
    result = redshank("scan", hostile_capture(tmp_path / "home.pcap"), "--report", report, "--format", "eve")
    assert [json.loads(line)["alert"]["category"] for line in result.stdout.splitlines()] == ["Scan", "Flood"]
    assert str(tmp_path) not in report.read_text()
    page.goto(report.as_uri())
    expect(page.locator("a.row")).to_have_text(["Flood", "Scan"])
    assert fits_a_phone(page)
    page.get_by_role("link", name="Scan", exact=True).click()
    expect(page.locator(".summary")).to_contain_text(HOSTILE)
    expect(page.get_by_role("button", name="Dismiss")).to_have_count(0)
    assert fits_a_phone(page)
    page.get_by_role("link", name=HOSTILE).click()
    expect(page.locator("h1")).to_have_text(HOSTILE)
    expect(page.locator(".facts").first).to_contain_text("tcp/1883")
    expect(page.locator("a.row")).to_have_text(["Scan"])
    expect(page.locator("img")).to_have_count(0)


def test_a_report_and_the_console_answer_alike(page, tmp_path):
    kinds, severities = list(Kind), list(Severity)
    incidents = [incident(f"n{n}", 977 * n, kind=kinds[n % 3], severity=severities[n % 4]) for n in range(90)]
    since = START.timestamp() + 5000
    questions = [{}, {"page": 2, "sort": "severity"}, {"page": 99}, {"severity": "low", "kind": "flood"}]
    questions += [{"q": "CAMERA n1"}, {"q": "%"}, {"since": since, "until": since + 3000}]
    with closing(Store(tmp_path / "db")) as store, store.reading() as db:
        store.add_incidents((each, 0) for each in incidents)
        entries = [
            {"row": row_of(each, store.feedback), "incident": each.model_dump(mode="json")}
            for each in incidents
        ]
        # As with --show-suppressed: a report lists all that it was given.
        entries[0]["row"]["review"] = "suppressed"
        paging = {"size": PAGE_SIZE, "bars": TIMELINE_BARS, "steps": TIMELINE_STEPS}
        snapshot = {
            "files": [],
            "flows": 0,
            "warnings": [],
            "incidents": entries,
            "devices": [],
            "paging": paging,
        }
        (tmp_path / "report.html").write_text(render_page(snapshot))
        page.goto((tmp_path / "report.html").as_uri())
        for question in questions:
            theirs = page.evaluate("question => source.get('incidents', question)", question)
            ours = find_incidents(db, Filter(**question))
            assert [each["id"] for each in theirs["items"]] == [each["id"] for each in ours["items"]]
            assert all(theirs[part] == ours[part] for part in ("total", "page", "counts", "timeline"))
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".pager")).to_contain_text("26\N{EN DASH}50 of 90")
    page.locator(".bars a").first.click()
    expect(page.locator("a.row")).to_have_count(2)
