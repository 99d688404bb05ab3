import pytest

from detector.policy.policy_file import MAX_RULES, parse_policy, read_policy
from detector.policy.values import MAX_FILE_BYTES
from redshank_core.errors import InputError
from tests.detector.policy.samples import POLICY


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("allow = [\n", "alow = [\n", "line 7: rule 1: unknown key 'alow'; did you mean 'allow'?"),
        ("hours", "huors", "line 9: rule 1: unknown key 'huors'; did you mean 'hours'?"),
        (
            '"write"',
            '"wirte"',
            "line 9: rule 1: operations: unknown operation 'wirte'; did you mean 'write'?",
        ),
        ("8100", "81000", "line 17: rule 2: ports: '8000-81000' is no port"),
        ("[502]", "[]", "line 8: rule 1: ports is empty"),
        ("[502]", "[true]", "line 8: rule 1: ports: True is neither"),
        ('"outside"', '"vendor.example"', "line 16: rule 2: to: 'vendor.example' is no address"),
        ('["vendor.example"]', '["1.2.3.4"]', "line 17: rule 2: names: '1.2.3.4' is an address"),
        ('"Mon-Fri 08:00-16:00"', "[8, 16]", "line 9: rule 1: hours: write hours as"),
        ("Europe/Oslo", "Europe/Olso", "line 1: unknown time zone 'Europe/Olso'"),
        ('"high"', '"urgent"', "line 11: rule 1: unknown severity 'urgent'; write one of low,"),
        ('name = "Cameras call their maker"', "", "line 13: rule 2: it needs a name"),
        ("Cameras call their maker", "Only the panel talks to the PLCs", "line 14: rule 2: two rules have"),
        ('"high"', "high", "is not TOML: Invalid value (at line 11,"),
        (POLICY, "# Nothing yet", "a policy has 1 to 5,000 [[rule]] tables, not 0"),
        (POLICY, "[[rule]]\n" * (MAX_RULES + 1), "not 5,001"),
        (POLICY, "a = " + "[" * 5000, "is not TOML"),
    ],
    ids=lambda value: value[:12],
)
def test_a_mistake_is_named_with_its_line(right, wrong, message):
    with pytest.raises(InputError, match=r"^site\.toml") as error:
        parse_policy(POLICY.replace(right, wrong), "site.toml")
    assert message in str(error.value)


def test_it_reads_the_same_as_people_type_and_save_it(tmp_path):
    clean = 'name = "A"\nto = ["10.0.0.0/24"]\nseverity = "high"\n'
    clean += 'allow = [{ ports = [80, "tcp/502"], names = ["xn--bcher-kva.example"], operations = ["read"] }]'
    typed = 'Name = " A"\nTO = "10.0.0.0 - 10.0.0.255"\nSeverity = "High"\n[[Rules.Allow]]\n'
    typed += 'port = "80, 502/TCP"\nname = "*.Bücher.example."\noperations = "Reads"'
    (tmp_path / "p").write_text(f"[[Rules]]\n{typed}", "utf-8-sig", newline="\r\n")
    assert read_policy(tmp_path / "p").rules == parse_policy(f"[[rule]]\n{clean}", "p").rules


@pytest.mark.parametrize(
    ("content", "message"),
    [(POLICY.encode("utf-16"), "line 1: is not UTF-8"), (b" " * (MAX_FILE_BYTES + 1), "limit of 8 MiB")],
    ids=["utf-16", "large"],
)
def test_a_file_that_cannot_be_read(tmp_path, content, message):
    (tmp_path / "p").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_policy(tmp_path / "p")
