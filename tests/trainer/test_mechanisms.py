"""Each of the paper's mechanisms, and each change of the `field` profile."""

import numpy as np
import pytest
import torch

from redshank_core.features import COLUMN
from redshank_core.model.entropy import entropy, histogram
from redshank_core.model.preprocessing import Preprocessor
from redshank_core.vocabulary import CATEGORIES
from tests.trainer.builders import DOS, labelled_values, made_up_rows, small_recipe
from trainer.augmentation import STRONG_VIEW, WEAK_VIEW, corrupt
from trainer.calibration import calibrate
from trainer.data.rows import Part, Source, collect
from trainer.data.split import split_rows
from trainer.fitting import Fitting
from trainer.network.branches import EntropyAttention, PiecewiseLinear
from trainer.network.hybrid import BranchDropout, Hybrid
from trainer.network.loss import class_weights, training_loss
from trainer.recipe import LAB_TRAITS, recipe_for
from trainer.scaling import fit_scaling
from trainer.settings import NetworkSettings, TrainerSettings

PAPER, FIELD = (recipe_for(TrainerSettings(profile=name)) for name in ("paper", "field"))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    torch.set_num_threads(1)


def fitting(recipe, rows=None):
    rows = rows or made_up_rows(400)
    split = split_rows(rows, 0.15, 0)
    return Fitting(rows, split, Preprocessor(fit_scaling(rows, split.training, recipe)), recipe)


def training_inputs(recipe, rows=None):
    """The features and entropies of each training step."""
    run, steps = fitting(recipe, rows), []
    run.fitted.network.register_forward_pre_hook(
        lambda network, inputs: steps.append([each.numpy() for each in inputs]) if network.training else None
    )
    run.run()
    return steps


@pytest.mark.parametrize("recipe", [PAPER, FIELD], ids=["paper", "field"])
def test_every_layer_of_all_three_branches_shapes_the_output(recipe):
    fitted = fitting(recipe).fitted
    network = fitted.network.eval()
    network(
        torch.rand(16, fitted.preprocess.width), torch.rand(16, len(recipe.inputs))
    ).square().sum().backward()
    assert {"dnn", "cnn", "lstm"} <= {name.split(".")[0] for name, _ in network.named_parameters()}
    assert [name for name, each in network.named_parameters() if each.grad is None] == []
    assert all(next(branch.parameters()).grad.any() for branch in (network.dnn, network.cnn, network.lstm))
    assert sum(each.numel() for each in network.parameters()) < 1_000_000


def test_the_branches_and_the_head_have_the_papers_layers():
    network = Hybrid(6, 0, PAPER.network)

    def layers(module, kind):
        return [each for each in module.modules() if isinstance(each, kind)]

    assert (
        len(layers(network.dnn, torch.nn.Linear)) - len(layers(network.dnn.attention, torch.nn.Linear)) == 3
    )
    assert len(layers(network.cnn, torch.nn.Conv1d)) == len(layers(network.cnn, torch.nn.ReLU)) == 2
    assert (network.lstm.lstm.num_layers, network.lstm.lstm.bidirectional) == (2, True)
    assert [each.p for each in layers(network.head, torch.nn.Dropout)] == [0.3]


def test_each_dimension_of_the_bilstm_attends_to_its_own_column():
    branch, sequence = Hybrid(6, 0, PAPER.network).lstm, torch.rand(3, 6, 1)
    branch.pooling.weight.data = 1e6 * torch.eye(branch.width)
    states, _ = branch.lstm(sequence.transpose(0, 1))
    assert torch.allclose(branch(sequence), states.amax(dim=0), atol=1e-4)


def test_the_learning_rate_falls_along_a_cosine():
    run, rates = fitting(small_recipe("paper", {"branches": ["dnn"]}, epochs=2)), []
    run.optimizer.register_step_pre_hook(lambda optimizer, *_: rates.append(optimizer.param_groups[0]["lr"]))
    run.run()
    assert rates == pytest.approx(0.01 * np.cos(np.pi / 2 * np.arange(12) / 12) ** 2)


def test_the_dense_layers_have_shortcuts():
    dnn = Hybrid(6, 0, NetworkSettings()).dnn
    for parameter in dnn.residual.parameters():
        torch.nn.init.zeros_(parameter)
    features = torch.rand(4, 6)
    assert dnn(features, features.unsqueeze(2), features).any()


def test_attention_is_the_papers_formula_and_starts_without_entropy():
    attention, (features, spread) = EntropyAttention(5, True), torch.rand(2, 3, 5)
    torch.nn.init.normal_(attention.scores.weight)
    plain = (features @ attention.scores.weight.T).softmax(dim=1)
    assert torch.allclose(attention(features, spread), plain)
    attention.gamma.data.fill_(0.5)
    assert torch.allclose(attention(features, spread), plain * (1 + 0.5 * spread))


@pytest.mark.parametrize("weighting", [True, False])
def test_a_trained_model_heeds_entropy_unless_that_is_off(weighting):
    network = fitting(small_recipe("paper", {"entropy_weighting": weighting}, epochs=1)).run().network
    features = torch.rand(8, 42)
    same = torch.equal(network(features, torch.zeros(8, 42)), network(features, torch.ones(8, 42)))
    assert same != weighting


def test_branch_dropout_drops_whole_branches_but_never_all():
    dropout = BranchDropout(0.15)
    draws = np.array([torch.stack(dropout([torch.ones(4)] * 3)).numpy() for _ in range(3000)])
    assert np.unique(draws) == pytest.approx([0, 1 / 0.85])
    assert (draws == draws[:, :, :1]).all()
    assert (draws == 0).mean() == pytest.approx(0.147, abs=0.015)
    assert all(torch.stack(BranchDropout(0.9)([torch.ones(1)] * 3)).any() for _ in range(50))


def test_the_hybrid_drops_branches_in_training_only():
    network, rows = Hybrid(6, 0, NetworkSettings(head_dropout=0)), torch.rand(2, 6)
    assert len({network.train()(rows, rows).sum().item() for _ in range(60)}) > 3
    assert len({network.eval()(rows, rows).sum().item() for _ in range(20)}) == 1


def test_class_weights_are_severity_over_frequency():
    counts = np.array([400, *[100] * 9])
    paper, field = class_weights(counts, PAPER), class_weights(counts, FIELD)
    relative = dict(zip(CATEGORIES, paper / paper[CATEGORIES.index("Generic")], strict=True))
    expected = {"Normal": 0.25, "Worms": 1.5, "Shellcode": 1.5, "Backdoor": 1.2, "DoS": 1.2}
    assert relative == pytest.approx(dict.fromkeys(CATEGORIES, 1) | expected)
    assert paper.sum() == pytest.approx(1)
    assert field[0] / field[CATEGORIES.index("Generic")] == pytest.approx(0.5)


def test_a_severity_setting_changes_what_is_learnt():
    def named_dos(severity):
        severities = TrainerSettings(severities={"dos": severity}).severities
        run = fitting(small_recipe("paper", epochs=1, severities=severities))
        fitted = run.run()
        return (fitted.verdicts([fitted.preprocess(run.rows.values)]).category == DOS).mean()

    assert named_dos(100) > 0.9
    assert named_dos(0.01) < 0.1


@pytest.mark.parametrize(("view", "zeroed", "noise"), [(WEAK_VIEW, 0.1, 0.05), (STRONG_VIEW, 0.2, 0.1)])
def test_a_view_zeroes_some_features_and_blurs_the_rest(view, zeroed, noise):
    seen = corrupt(np.full((500, 40), 0.5, np.float32), 40, view, np.random.default_rng(0))
    assert (seen == 0).mean() == pytest.approx(zeroed, abs=0.01)
    assert seen[seen > 0].std() == pytest.approx(noise, rel=0.05)


def test_the_loss_is_weighted_cross_entropy_plus_half_the_views_distance():
    scaled, category = np.random.default_rng(1).random((32, 10), np.float32), np.arange(32) % 10
    weights = torch.linspace(1, 3, 10)

    def loss(recipe):
        random = np.random.default_rng(0)
        recipe = recipe.model_copy(update={"inputs": recipe.inputs[:10]})
        return training_loss(lambda x, _: 9 * x, scaled, scaled, category, weights, recipe, random).item()

    random = np.random.default_rng(0)
    weak, strong = (
        torch.tensor(9 * corrupt(scaled, 10, view, random)).softmax(1) for view in (WEAK_VIEW, STRONG_VIEW)
    )
    errors = -torch.tensor(9 * scaled).log_softmax(1)[np.arange(32), category]
    clean = (errors @ weights[category] / weights[category].sum()).item()
    assert loss(PAPER.model_copy(update={"consistency_weight": 0})) == pytest.approx(clean)
    assert loss(PAPER) == pytest.approx(clean + 0.5 * ((weak - strong) ** 2).sum(1).mean().item())


def test_paper_trains_on_three_views_with_the_batchs_entropy():
    features, spread = training_inputs(small_recipe("paper", epochs=1))[0]
    clean, weak, strong = np.split(features, 3)
    assert (clean == 0).mean() < (weak == 0).mean() < (strong == 0).mean()
    assert (spread == entropy(histogram(clean, 16))).all()


def test_field_trains_with_flooded_windows_and_with_zeeks_gaps():
    steps = training_inputs(small_recipe(epochs=1, consistency_weight=0))
    features, spread = (np.concatenate(each) for each in zip(*steps, strict=True))
    assert spread.mean(axis=1).min() < 0.1 < 0.3 < spread.mean(axis=1).max()
    absent = dict(zip(FIELD.inputs, (features == 0).mean(axis=0), strict=False))
    assert absent["sjit"] == absent["tcprtt"] == pytest.approx(FIELD.zeek_share, abs=0.06)
    assert absent["sbytes"] == 0


def test_field_reads_no_lab_trait():
    assert set(PAPER.inputs) - set(FIELD.inputs) == set(LAB_TRAITS)
    assert set(LAB_TRAITS) == {"sttl", "dttl", "ct_state_ttl", "stcpb", "dtcpb"}


def test_field_scaling_outlasts_an_outlier_and_widens_the_gap_between_classes():
    rows = made_up_rows(1000)
    values = rows.values.copy()
    values[0, COLUMN["sbytes"]] = 1e9
    rows = type(rows)(values, rows.category, rows.group)

    def scaled(recipe, name):
        return Preprocessor(fit_scaling(rows, np.arange(1000), recipe))(values)[:, recipe.inputs.index(name)]

    assert scaled(PAPER, "sbytes")[1:].max() < 1e-6
    assert scaled(FIELD, "sbytes")[1:].std() > 0.1
    counts = scaled(FIELD, "ct_dst_ltm")
    assert counts[rows.category == DOS].min() - counts[rows.category != DOS].max() > 5 * STRONG_VIEW.noise


def test_the_encoding_fills_its_bins_in_turn():
    assert (PiecewiseLinear(4)(torch.tensor([[0.625]])) + 0.5).flatten().tolist() == [1, 1, 0.5, 0]


def test_only_field_encodes_its_inputs():
    assert [fitting(each).fitted.network.dnn.first.in_features for each in (PAPER, FIELD)] == [
        42,
        len(FIELD.inputs) * 8,
    ]


def test_field_calibrates_to_even_odds_in_the_data_set_and_in_captures_alike():
    """Logits that tell only where a row is from must come out as 50%, however the classes are mixed."""
    category = np.repeat([0, DOS, 0, DOS], [400, 3600, 15_800, 200])
    logits = torch.full((20_000, 10), -5000.0)
    logits[:, [0, DOS]] = 0
    # Captured rows look benign, and the data set's like attacks, whatever their class.
    captured = np.arange(20_000) >= 4000
    logits[:, DOS] += torch.tensor(np.where(captured, -2.0, 2.0))
    calibration = calibrate(logits, category, np.full(10, 0.1), np.ones(10, bool), FIELD, captured)
    # The prior keeps a little of the logits. Unbalanced, or balanced as one lot, these rows get over 90%.
    assert calibration.verdicts(logits).attack_probability == pytest.approx(0.5, abs=0.1)


def test_calibration_undoes_overconfidence_and_class_weights():
    random = np.random.default_rng(0)
    truth = torch.tensor(random.normal(0, 1, (20_000, 10)) + np.eye(10)[0] * 2.65).softmax(1)
    category = torch.multinomial(truth, 1).flatten().numpy()
    weights = class_weights(np.bincount(category), FIELD)
    logits = 3 * truth.log() + torch.tensor(np.log(weights))
    calibration = calibrate(logits, category, weights, np.arange(10) != 9, FIELD, np.zeros(20_000, bool))
    assert calibration.temperature == pytest.approx(3, rel=0.05)
    assert (calibration.probabilities(logits) - truth).abs().max() < 0.05
    assert set(calibration.verdicts(logits).category) == set(range(9))


def test_a_captured_flood_does_not_make_its_class_common():
    table = Part(*labelled_values(400), Source(name="table"))
    flood = Part(np.ones((2000, 42)), np.full(2000, DOS), Source(name="flood"), "capture")
    assert fitting(FIELD, collect([table, flood])).weights == pytest.approx(
        fitting(FIELD, collect([table])).weights
    )
