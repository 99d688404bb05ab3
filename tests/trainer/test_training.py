import numpy as np
import pytest
import torch

from redshank_core.errors import InputError
from redshank_core.model.bundle import Bundle, load_bundle
from redshank_core.model.preprocessing import Preprocessor
from redshank_core.model.runtime import Graph
from redshank_core.model.scoring import Engine
from redshank_core.model.verdicts import certainty, decide
from redshank_core.state import decode_state
from tests.trainer.builders import made_up_rows, small_recipe
from trainer.checkpoint import set_weights
from trainer.data.rows import class_counts
from trainer.data.split import split_rows
from trainer.distillation import choose_cascade
from trainer.evaluation.evaluate import evaluate
from trainer.export import run_module, to_onnx
from trainer.fitting import Fitting, network_for
from trainer.network.loss import class_weights
from trainer.output import prepare_output, write_bundle
from trainer.scaling import fit_scaling
from trainer.settings import StudentSettings, TrainerSettings
from trainer.training import inherit, settings_from, train


@pytest.fixture(scope="module")
def rows():
    torch.set_num_threads(1)
    return made_up_rows(900)


@pytest.fixture(scope="module")
def bundle(rows):
    return train(rows, small_recipe())


@pytest.mark.parametrize("engine", Engine)
def test_it_learns(bundle, engine):
    assert evaluate(bundle, made_up_rows(300, seed=1), engine=engine)["multiclass"]["accuracy"] > 0.97


def test_an_interrupted_run_resumes_to_the_very_same_bundle(rows, bundle, tmp_path):
    def interrupt(stage, done, total):
        if done > 0.8 * total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(rows, small_recipe(), checkpoint=tmp_path / "saved", progress=interrupt)
    stages = []
    resumed = train(
        rows, small_recipe(), checkpoint=tmp_path / "saved", progress=lambda s, *_: stages.append(s)
    )
    assert stages[0] == "Epoch 3 of 3"
    assert resumed.version == bundle.version

    stages.clear()
    other = train(
        rows, small_recipe(seed=1), checkpoint=tmp_path / "saved", progress=lambda s, *_: stages.append(s)
    )
    assert stages[0] == "Epoch 1 of 3"
    assert other.files["hybrid.onnx"] != bundle.files["hybrid.onnx"]


@pytest.mark.parametrize(("first", "kept"), [(0.9, 1), (0.5, 3)])
def test_the_kept_epoch_is_the_best_on_the_validation_rows(rows, monkeypatch, first, kept):
    scores = iter([first, 0.1, 0.5, 0.4, 0])
    monkeypatch.setattr(
        "trainer.fitting.headline",
        lambda _: {"binary": {"accuracy": 1}, "multiclass": {"macro_f1": next(scores)}},
    )
    recipe = small_recipe(network={"branches": ["dnn"]}, epochs=4, keeps_best_epoch=True)
    split = split_rows(rows, 0.15, 0)
    fitted = Fitting(rows, split, Preprocessor(fit_scaling(rows, split.training, recipe)), recipe).run()
    logits = fitted.logits([fitted.preprocess(rows.values[split.validation])])
    weights = torch.tensor(class_weights(class_counts(rows.category[split.training]), recipe)).float()
    loss = torch.nn.functional.cross_entropy(
        logits, torch.tensor(rows.category[split.validation]).long(), weights
    )
    assert [epoch["validation_loss"] for epoch in fitted.history].index(loss.item()) + 1 == kept


def test_training_goes_on_from_a_bundle(rows, bundle):
    child = train(
        made_up_rows(300, seed=2), small_recipe("paper", epochs=1, learning_rate=1e-6), parent=bundle
    )
    assert child.manifest.lineage == (bundle.version,)
    assert child.files["preprocessing.json"] == bundle.files["preprocessing.json"]
    before, after = (decode_state(each.files["weights.npz"])["hybrid"] for each in (bundle, child))
    assert all(np.allclose(before[name], after[name], atol=1e-4) for name in before)
    assert "terms 0" in child.files["CARD.md"].decode()
    assert evaluate(child, rows)["rows_shared_with_training"] == len(rows)


def test_a_card_warns_of_inherited_lab_traits(rows, bundle):
    child = train(rows, small_recipe(epochs=1), parent=load_bundle("paper"))
    assert b"research only" in child.files["CARD.md"]
    assert b"research only" not in bundle.files["CARD.md"]


@pytest.mark.parametrize(
    "stated", [{"profile": "field"}, {"inputs": ["dur"]}, {"network": {"lstm_width": 3}}]
)
def test_a_parent_sets_the_profile_and_no_stated_setting_is_dropped(stated):
    paper = load_bundle("paper")
    assert settings_from(paper, TrainerSettings(network={"lstm_width": 8})).profile == "paper"
    with pytest.raises(InputError, match=f"trainer.{next(iter(stated))}.* differs"):
        settings_from(paper, TrainerSettings(**stated))


def test_a_bundle_without_weights_cannot_be_trained_from(rows, bundle):
    bare = Bundle.seal(
        bundle.manifest, {name: each for name, each in bundle.files.items() if name != "weights.npz"}
    )
    with pytest.raises(InputError, match="no weights"):
        train(rows, small_recipe(), parent=bare)


def test_an_int8_student_works(rows, bundle):
    small = train(rows, small_recipe(student=StudentSettings(steps_per_epoch=40, widths=(16,), int8=True)))
    assert b"QuantizeLinear" in small.files["student.onnx"]
    assert evaluate(small, made_up_rows(300, seed=1), engine=Engine.STUDENT)["multiclass"]["accuracy"] > 0.97


@pytest.mark.parametrize("name", ["field", "paper"])
def test_onnx_agrees_with_torch_at_any_batch_size(name):
    shipped = load_bundle(name)
    recipe, _ = inherit(small_recipe(), shipped)
    network = network_for(recipe)
    set_weights(network, decode_state(shipped.files["weights.npz"])["hybrid"])
    features = np.random.default_rng(0).random((1000, shipped.preprocess.width), np.float32)
    entropy = features[::-1, : len(recipe.inputs)].copy()
    graph = Graph(to_onnx(network, {"features": features[:2], "entropy": entropy[:2]}))
    for size in (1, 7, 1000):
        batch = {"features": features[:size], "entropy": entropy[:size]}
        assert np.abs(graph(**batch) - run_module(network, batch)).max() < 1e-4


def test_the_student_must_be_surer_than_it_was_of_its_mistakes():
    def verdicts(*rows):
        probabilities = np.zeros((len(rows), 10), np.float32)
        probabilities[:, :3] = rows
        return decide(probabilities, np.ones(10))

    student = verdicts((0.97, 0.03, 0), (0.99, 0.01, 0), (0, 0.8, 0.2), (0, 0.9, 0.1))
    hybrid = verdicts((0.2, 0.8, 0), (1, 0, 0), (0, 0.4, 0.6), (0, 1, 0))
    cascade = choose_cascade(student, hybrid, np.ones(10))
    of_verdict, of_category = certainty(student, np.ones(10))
    settled = (of_verdict > cascade.verdict_certainty) & (of_category > cascade.category_certainty)
    assert settled.tolist() == [False, True, False, True]


def test_output_replaces_a_bundle_but_nothing_else(bundle, tmp_path):
    write_bundle(load_bundle("field"), tmp_path / "old")
    prepare_output(tmp_path / "old")
    write_bundle(bundle, tmp_path / "old")
    assert load_bundle(tmp_path / "old").version == bundle.version
    (tmp_path / "manifest.json").write_text("someone else's")
    with pytest.raises(InputError, match=r"manifest\.json would be overwritten"):
        prepare_output(tmp_path)
