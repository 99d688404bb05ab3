import json
import os
import time
from datetime import timedelta

import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request

from redshank.console.guard import Guard
from redshank.console.settings import ConsoleSettings
from redshank.console.tokens import Role, Tokens
from redshank_core.errors import InputError
from tests.command import redshank

AN_INSTANT = 1e-12


def admit(tokens, token):
    request = make_mocked_request("GET", "/api/pulse", {"Authorization": f"Bearer {token}"})
    return Guard(ConsoleSettings(), tokens).admit(request)


def days_left(tokens):
    return {each.name: round(each.time_left / timedelta(days=1)) for each in tokens.holders()}


def test_an_expired_token_is_refused_and_frees_its_name(tmp_path):
    tokens, old = Tokens(tmp_path, 90), Tokens(tmp_path, AN_INSTANT).add("kim", Role.OPERATOR)
    with pytest.raises(web.HTTPUnauthorized) as refusal:
        admit(tokens, old)
    assert refusal.value.text.startswith("That token expired at ")
    assert admit(tokens, tokens.add("kim", Role.VIEWER)).role is Role.VIEWER
    assert tokens.holder_of(old) is None
    with pytest.raises(InputError, match="revoke it first"):
        tokens.add("kim", Role.VIEWER)


def test_an_undated_token_gets_one_whole_life_and_no_second(tmp_path):
    tokens, path = Tokens(tmp_path, 90), tmp_path / "tokens" / "kim.json"
    token = tokens.add("kim", Role.OPERATOR)
    path.write_text(
        json.dumps({key: value for key, value in json.loads(path.read_text()).items() if key != "expires"})
    )
    os.utime(path, (time.time() - 100 * 86_400,) * 2)
    assert days_left(tokens) == {"kim": -10}
    tokens.date_undated()
    Tokens(tmp_path, 365).date_undated()
    assert (days_left(tokens), admit(tokens, token).role) == ({"kim": 90}, Role.OPERATOR)


def test_the_commands_set_and_show_a_life(tmp_path):
    def run(*arguments):
        env = os.environ | {"REDSHANK_CONSOLE__STATE_DIR": str(tmp_path)}
        return redshank("console", "token", *arguments, env=env)

    tokens = Tokens(tmp_path, AN_INSTANT)
    tokens.add("gone", Role.VIEWER)
    assert run("add", "kim").returncode == run("add", "lee", "--days", 7).returncode == 0
    assert run("add", "max", "--days", 0).returncode == 2
    assert days_left(tokens) == {"gone": 0, "kim": 90, "lee": 7}
    _, *rows = run("list").stdout.splitlines()
    assert [row.split()[-1] for row in rows] == ["expired", "valid", "valid"]
    assert all(f"{each.expires:%Y-%m-%d}" in row for each, row in zip(tokens.holders(), rows, strict=True))
