import json
import shutil

import pytest

from redshank_core.errors import InputError
from redshank_core.model.bundle import MAX_BUNDLE_BYTES, SHIPPED, Bundle, load_bundle

FIELD = load_bundle("field")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SHIPPED / "field", tmp_path / "copy")


def test_a_version_is_named_by_content(folder):
    assert load_bundle(folder).version == Bundle.seal(FIELD.manifest, FIELD.files).version == FIELD.version
    assert Bundle.seal(FIELD.manifest, FIELD.files | {"CARD.md": b"other"}).version != FIELD.version


@pytest.mark.parametrize("name", FIELD.manifest.files)
def test_a_changed_or_lost_file_is_named(folder, name):
    content = (folder / name).read_bytes()
    for damaged in (content[:-1], content + b"\0", content[:-1] + bytes([content[-1] ^ 1])):
        (folder / name).write_bytes(damaged)
        with pytest.raises(InputError, match=f"{name} is damaged"):
            load_bundle(folder)
    (folder / name).unlink()
    with pytest.raises(InputError, match=f"{name} is missing"):
        load_bundle(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "format version 3"),
        ({"features": ["dur"]}, "other features"),
        ({"files": {}}, "does not list"),
        ({"files": {"../outside": {"size": 1, "sha256": ""}}}, "not valid"),
        ({"files": {"big": {"size": MAX_BUNDLE_BYTES + 1, "sha256": ""}}}, "larger than the limit"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused(folder, change, message):
    (folder / "manifest.json").write_text(json.dumps(json.loads(FIELD.files["manifest.json"]) | change))
    with pytest.raises(InputError, match=message):
        load_bundle(folder)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"hybrid.onnx": FIELD.files["student.onnx"]}, "fails the bundle's test vectors"),
        ({"student.onnx": b"no graph"}, "cannot be run"),
        ({"reference.json": load_bundle("paper").files["reference.json"]}, "does not fit"),
        ({"preprocessing.json": b"[]"}, "not valid"),
    ],
)
def test_right_hashes_do_not_excuse_wrong_content(files, message):
    with pytest.raises(InputError, match=message):
        Bundle.seal(FIELD.manifest, FIELD.files | files)


def test_a_folder_that_is_no_bundle_is_named(tmp_path):
    with pytest.raises(InputError, match="nor one of open, field, paper"):
        load_bundle(tmp_path)
    (tmp_path / "manifest.json").write_text("{")
    with pytest.raises(InputError, match="damaged"):
        load_bundle(tmp_path)
