from unittest.mock import Mock

import numpy as np
import pytest

from redshank_core.errors import InputError
from redshank_core.feedback.actions import undo
from redshank_core.kafka.records import UnreadableError
from redshank_core.rollout import retained
from redshank_core.rollout.messages import Order, read_message
from redshank_core.rollout.retained import flagged, missed_attacks, shipped_attacks
from redshank_core.rollout.settings import ModelSettings
from redshank_core.rollout.signing import generate_key, read_signing_key, read_trusted_keys, sign, verify
from tests.redshank_core.feedback.builders import incident, mark
from tests.redshank_core.rollout.builders import flags_everything, flags_nothing, shipped, twin


@pytest.fixture
def settings(tmp_path):
    return ModelSettings(signing_key=tmp_path / "key", trusted_keys=str(generate_key(tmp_path / "key")))


def test_a_key_is_private_and_never_replaced(settings):
    assert settings.signing_key.stat().st_mode & 0o777 == 0o600
    with pytest.raises(InputError, match="exists already"):
        generate_key(settings.signing_key)
    with pytest.raises(InputError, match="not an Ed25519 public key"):
        read_trusted_keys(ModelSettings(trusted_keys=[settings.signing_key]))
    with pytest.raises(InputError, match="private key in PEM"):
        read_signing_key(ModelSettings(signing_key=settings.trusted_keys[0]))
    settings.signing_key.chmod(0o644)
    with pytest.raises(InputError, match="chmod 600"):
        read_signing_key(settings)


def test_only_what_a_trusted_key_signed_is_read(settings):
    order, trusted = Order(serial=7, scope="redshank", by="ada"), read_trusted_keys(settings)
    signed = sign(read_signing_key(settings), order)
    assert read_message(verify(signed, trusted)) == order
    for value, keys, cause in (
        (signed, set(), "not in models.trusted_keys"),
        (signed.replace(b'serial\\":7', b'serial\\":8'), trusted, "altered"),
        (order.model_dump_json().encode(), trusted, "not signed"),
        (b"\xff" + signed, trusted, "not signed"),
    ):
        with pytest.raises(UnreadableError, match=cause):
            verify(value, keys)


def test_retained_attacks_count_only_where_the_current_model_finds_them():
    assert all(flagged(shipped(), values).mean() > 0.8 for values in shipped_attacks().values())
    assert "tcp scan (0% of flows" in missed_attacks(flags_nothing(), shipped())
    assert not missed_attacks(twin("same"), shipped())
    assert not missed_attacks(flags_nothing(), flags_nothing())


def test_a_confirmed_incident_is_retained_until_its_mark_is_undone():
    lookup = [0.02, 17, 1, 1, 1, 1, 70, 130, 50, 64, 64, *[0] * 15, 70, 130, 0, 0, *[1] * 6, 0, 0, 0, 1, 1, 0]
    log = [mark(incident(), attack=True, examples=[lookup])]
    assert "incident a1" in missed_attacks(shipped(), flags_everything(), log)
    assert "incident a1" not in missed_attacks(shipped(), flags_everything(), [*log, undo(log, "a1", "bob")])


def test_quiet_attacks_are_retained_between_models_that_read_content(monkeypatch):
    monkeypatch.setattr(retained, "flagged", lambda model, values: np.full(len(values), model.flags))

    def model(flags, content):
        return Mock(flags=flags, preprocess=Mock(reads_content=content))

    quiet = shipped_attacks(quiet=True).keys() - shipped_attacks().keys()
    assert quiet >= {"exploit", "shell", "download", "c2", "dns tunnel", "mining", "web scan"}
    assert missed_attacks(model(False, True), model(True, True)).endswith(" more")
    assert missed_attacks(model(False, False), model(True, True)).count("%") == 2 * len(shipped_attacks())
