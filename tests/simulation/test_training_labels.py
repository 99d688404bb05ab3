from pathlib import Path

import pytest

from redshank.training.label_file import IGNORED, category_of, read_label_file
from simulation.lab.host import LabError
from simulation.lab.recipe import Recipe, recipes_of
from simulation.lab.training.catalogue import recipe_modules
from simulation.lab.training.labels import CLASSES, save_labels, write_label_file

SHELL = Recipe(lambda lab: None, "shell", "stranger")
UPDATE = Recipe(lambda lab: None, "updates", None)
RULE = {"host": ["192.0.2.7", "192.0.2.8"], "proto": "tcp"}


def recorded(out: Path, name: str) -> Path:
    capture = out / name
    capture.parent.mkdir(parents=True, exist_ok=True)
    capture.touch()
    return capture


def test_only_the_named_flows_of_an_attack_get_its_class(tmp_path):
    capture = recorded(tmp_path, "shell/reverse/1.pcap.gz")
    save_labels(capture, SHELL, [RULE])
    write_label_file(tmp_path)
    (entry,) = read_label_file(tmp_path / "labels.toml").capture
    (rule,) = entry.rule
    assert entry.paths(tmp_path) == [capture]
    assert (entry.label, entry.name, entry.labelled_by) == (IGNORED, "Lab: shell", "model-labelled")
    assert (rule.label, rule.proto, len(rule.host)) == (category_of("Backdoor"), "tcp", 2)


def test_a_later_run_lists_what_is_still_there_from_earlier_ones(tmp_path):
    kept, deleted = (recorded(tmp_path, f"updates/apt/{number}.pcap.gz") for number in (1, 2))
    for capture in (kept, deleted):
        save_labels(capture, UPDATE, [RULE])
    write_label_file(tmp_path)
    deleted.unlink()
    recorded(tmp_path, "shell/interrupted/1.pcap.gz")
    save_labels(added := recorded(tmp_path, "shell/reverse/1.pcap.gz"), SHELL, [RULE])
    write_label_file(tmp_path)
    attack, harmless = read_label_file(tmp_path / "labels.toml").capture
    assert attack.paths(tmp_path) + harmless.paths(tmp_path) == [added, kept]
    assert (harmless.label, harmless.rule, harmless.device_per_folder) == (category_of("benign"), (), True)


def test_an_attack_that_names_no_flows_is_refused(tmp_path):
    with pytest.raises(LabError, match="which flows"):
        save_labels(recorded(tmp_path, "shell/reverse/1.pcap.gz"), SHELL, [])


def test_the_families_with_a_class_are_those_of_the_attacks():
    recipes = recipes_of(recipe_modules()).values()
    assert {recipe.family for recipe in recipes if recipe.attacker} == set(CLASSES)
    assert not {recipe.family for recipe in recipes if not recipe.attacker} & set(CLASSES)
