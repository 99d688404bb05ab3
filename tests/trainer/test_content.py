"""The `field` network: what each branch reads, and how rows are drawn for it."""

import numpy as np
import pytest
import torch

from redshank_core.model.inputs import INPUT_WIDTH, NAMED_INPUTS, PROFILE_WIDTH, SHAPE_WIDTH, widened
from redshank_core.model.scoring import Scorer
from tests.trainer.builders import DOS, labelled_values, small_recipe
from trainer.augmentation import STRONG_VIEW, as_from_logs, corrupt, in_other_surroundings
from trainer.balance import draw_shares, epoch_draws
from trainer.calibration import Caution, calibrate
from trainer.data.rows import Part, Source, collect
from trainer.network.content import ContentHybrid
from trainer.settings import NetworkSettings
from trainer.training import train

FEATURES = 5
PARTS = {
    "dnn": slice(FEATURES),
    "cnn": slice(FEATURES, FEATURES + PROFILE_WIDTH),
    "lstm": slice(FEATURES + PROFILE_WIDTH, None),
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    torch.set_num_threads(1)


@pytest.mark.parametrize("branch", PARTS)
def test_each_branch_reads_its_own_part_of_a_row(branch):
    network = ContentHybrid(FEATURES, 4, NetworkSettings(branches=[branch])).eval()
    rows = torch.rand(8, FEATURES + SHAPE_WIDTH, requires_grad=True)
    network(rows, torch.rand(8, FEATURES)).sum().backward()
    assert [name for name, part in PARTS.items() if rows.grad[:, part].any()] == [branch]


def test_training_treats_a_row_without_shape_as_scoring_does():
    network = ContentHybrid(FEATURES, 4, NetworkSettings(head_dropout=0, branch_dropout=0))
    rows, entropy = torch.rand(8, FEATURES + SHAPE_WIDTH), torch.rand(8, FEATURES)
    rows[::2, FEATURES:] = 0
    assert torch.allclose(network.train()(rows, entropy), network.eval()(rows, entropy), atol=1e-5)


def test_branch_dropout_leaves_each_row_one_of_its_own_branches():
    network = ContentHybrid(FEATURES, 4, NetworkSettings(head_dropout=0, branch_dropout=0.5)).train()
    whole, entropy = torch.rand(1, FEATURES + SHAPE_WIDTH).repeat(200, 1), torch.ones(200, FEATURES)
    from_table = whole * (torch.arange(whole.shape[1]) < FEATURES)
    different = [
        len(network(rows, entropy).detach().round(decimals=4).unique(dim=0)) for rows in (whole, from_table)
    ]
    assert different == [7, 1]


def test_a_view_invents_no_byte_and_no_packet():
    rows = np.tile(np.float32([0, 0.5]), (200, 10))
    seen = corrupt(rows, 4, STRONG_VIEW, np.random.default_rng(0))
    assert seen[:, 0].any()
    assert not seen[:, 4::2].any()
    assert seen[:, 5::2].std() == pytest.approx(STRONG_VIEW.noise, rel=0.1)


def test_some_rows_are_shown_as_a_log_would_have_them():
    seen = as_from_logs(np.ones((4000, 5)), ("sbytes", "sjit", "name_length"), 0.4, np.random.default_rng(0))
    assert {tuple(row) for row in seen} == {(1, 1, 1, 1, 1), (1, 0, 1, 0, 0), (1, 0, 0, 0, 0)}
    assert (seen == 0).mean(axis=0) == pytest.approx([0, 0.4, 0.2, 0.4, 0.4], abs=0.03)


def test_sources_weigh_alike_and_a_flood_is_not_the_training_set():
    sizes = {
        "flood": (20_000, DOS),
        "shell": (200, DOS),
        "home": (5000, 0),
        "plant": (300, 0),
        None: (700, 0),
    }
    rows = collect(
        Part(np.zeros((size, 42)), np.full(size, code), Source(name="any"), group)
        for group, (size, code) in sizes.items()
    )
    shares = draw_shares(rows, np.arange(len(rows)))
    assert np.bincount(rows.group + 1, shares) == pytest.approx([0.35, *[0.65 / 4] * 4])
    assert epoch_draws(rows, np.arange(len(rows))) * shares[-1] >= 1


@pytest.mark.parametrize("column", [len(NAMED_INPUTS) + 3, INPUT_WIDTH - 3], ids=["profile", "packets"])
def test_a_bundle_finds_attacks_that_differ_in_shape_alone(column):
    random = np.random.default_rng(0)
    values, attack = widened(labelled_values(1200)[0]), random.random(1200) < 0.5
    values[:, len(NAMED_INPUTS) :] = 0.1 * random.random((1200, SHAPE_WIDTH))
    values[attack, column] = 0.9
    rows = collect([Part(values[:1000], attack[:1000] * DOS, Source(name="made up"))])
    bundle = train(rows, small_recipe(epochs=12))
    assert bundle.manifest.format_version == 2
    assert np.mean((Scorer(bundle).score(values[1000:]).category == DOS) == attack[1000:]) > 0.95


def test_only_quiet_rows_trade_their_surroundings_and_they_keep_their_content():
    rows, quiet = np.tile(np.arange(200.0)[:, np.newaxis], 5), np.arange(200) < 150
    names = ("ct_srv_src", "ct_dst_ltm", "tcprtt", "sbytes")
    moved = in_other_surroundings(rows, names, quiet, 0.5, np.random.default_rng(0))
    assert (moved != rows)[quiet].mean(axis=0) == pytest.approx([0.5, 0.5, 0.5, 0, 0], abs=0.1)
    assert (moved[:, 0] == moved[:, 1]).all()
    assert moved[quiet].max() < 150
    assert (moved == rows)[~quiet].all()


def test_a_captured_flow_needs_more_than_even_odds_and_a_tables_row_does_not():
    recipe = small_recipe(inputs=("sbytes", "recognised"), caution=2, caution_without_data=3)
    from_table, without_data, with_data = [1, 0, 0], [1, 0.1, 0], [1, 0.1, 0.5]
    assert Caution(recipe).log_odds(torch.tensor([from_table, without_data, with_data])).tolist() == [0, 3, 2]
    assert not Caution(small_recipe("paper"))


def test_flows_that_were_read_and_a_tables_rows_each_get_even_odds():
    category, was_read = np.tile([0, DOS], 4000), np.arange(8000) >= 4000
    logits = torch.full((8000, 10), -50.0)
    logits[:, 0] = 0
    logits[:, DOS] = torch.tensor(
        np.where(category == DOS, 1.0, -1) + 3 * was_read + np.random.default_rng(0).normal(0, 2**0.5, 8000)
    )
    found = calibrate(
        logits, category, np.full(10, 0.1), np.ones(10, bool), small_recipe(), was_read, was_read
    )
    assert (found.offsets[0] - found.offsets[DOS], found.read_offset) == pytest.approx((0, 3), abs=0.4)
