"""A model bundle: reading it and checking it."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np
from pydantic import BaseModel, ValidationError

from redshank_core.errors import InputError, first_problem
from redshank_core.features import FEATURE_NAMES
from redshank_core.model import manifest as layout
from redshank_core.model.entropy import entropy
from redshank_core.model.manifest import FileEntry, Manifest, Reference, Vectors
from redshank_core.model.preprocessing import Preprocessor, Scaling
from redshank_core.model.runtime import Graph
from redshank_core.versions import unknown_part, version_problem
from redshank_core.vocabulary import CATEGORIES

SHIPPED = Path(__file__).parent.parent / "bundles"
SHIPPED_NAMES = ("open", "field", "paper")
MAX_BUNDLE_BYTES = 32 * 2**20
VECTOR_TOLERANCE = 1e-3

Model = TypeVar("Model", bound=BaseModel)


class Bundle:
    """Made from the bytes of its files, and only if hashes, schema and test vectors all hold."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.manifest = _read_manifest(files)
        self.files = {name: _checked(files, name, entry) for name, entry in self.manifest.files.items()}
        self.files[layout.MANIFEST] = files[layout.MANIFEST]
        # The manifest hashes every other file, so its own hash stands for the whole.
        self.digest = hashlib.sha256(files[layout.MANIFEST]).hexdigest()
        self.version = f"{self.manifest.profile}-{self.digest[:16]}"
        self.category_weights = np.array(self.manifest.category_weights, np.float32)
        self.preprocess = Preprocessor(_parse(Scaling, files, layout.PREPROCESSING))
        self.reference = _parse(Reference, files, layout.REFERENCE)
        self.training_histogram = _training_histogram(self.reference, len(self.preprocess.features))
        self.training_entropy = entropy(self.training_histogram)
        vectors = _parse(Vectors, files, layout.VECTORS)
        self.hybrid = self._tested_graph(layout.HYBRID, vectors.values, vectors.hybrid)
        self.student = self._tested_graph(layout.STUDENT, vectors.values, vectors.student)

    @staticmethod
    def seal(manifest: Manifest, files: Mapping[str, bytes]) -> "Bundle":
        """A new bundle of `files`, with their hashes added to `manifest`."""
        entries = {
            name: FileEntry(size=len(content), sha256=hashlib.sha256(content).hexdigest())
            for name, content in sorted(files.items())
            if name != layout.MANIFEST
        }
        text = manifest.model_copy(update={"files": entries}).model_dump_json(indent=2) + "\n"
        return Bundle({**files, layout.MANIFEST: text.encode()})

    def _tested_graph(
        self, name: str, values: list[list[float | None]], expected: list[list[float]]
    ) -> Graph:
        try:
            graph = Graph(self.files[name])
            scaled = self.preprocess(np.array(values, float))
            found = graph(features=scaled, entropy=np.tile(self.training_entropy, (len(scaled), 1)))
            error = np.abs(found - np.array(expected).reshape(len(values), len(CATEGORIES)))
        except Exception as problem:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{name} cannot be run: {problem}") from problem
        if found.shape != error.shape or not error.max() <= VECTOR_TOLERANCE:
            raise InputError(f"{name} fails the bundle's test vectors")
        return graph


def load_bundle(name_or_dir: str | Path) -> Bundle:
    """A shipped bundle by name, or any other by its folder (`./field` for a folder of that name)."""
    folder = SHIPPED / name_or_dir if name_or_dir in SHIPPED_NAMES else Path(name_or_dir).expanduser()
    if not (folder / layout.MANIFEST).is_file():
        names = ", ".join(SHIPPED_NAMES)
        raise InputError(f"model {name_or_dir}: not a folder with a {layout.MANIFEST}, nor one of {names}")
    try:
        files = {layout.MANIFEST: _read(folder / layout.MANIFEST, MAX_BUNDLE_BYTES)}
        for name, entry in _read_manifest(files).files.items():
            if (folder / name).is_file():
                files[name] = _read(folder / name, entry.size)
        return Bundle(files)
    except InputError as error:
        raise InputError(f"model {name_or_dir}: {error}") from error


def _read(path: Path, size: int) -> bytes:
    """One byte more than `size` is enough to tell that a file is too long."""
    with path.open("rb") as stream:
        return stream.read(size + 1)


def _read_manifest(files: Mapping[str, bytes]) -> Manifest:
    try:
        version = json.loads(files[layout.MANIFEST])["format_version"]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{layout.MANIFEST} is missing or damaged") from error
    if problem := version_problem(version, layout.FORMAT_VERSION):
        raise InputError(problem)
    manifest = _parse(Manifest, files, layout.MANIFEST)
    if manifest.features != FEATURE_NAMES or manifest.classes != CATEGORIES:
        raise InputError("was made for other features or classes than this release has")
    if sum(entry.size for entry in manifest.files.values()) > MAX_BUNDLE_BYTES:
        raise InputError(f"is larger than the limit of {MAX_BUNDLE_BYTES // 2**20} MiB")
    for name in layout.REQUIRED_FILES:
        if name not in manifest.files:
            raise InputError(f"{layout.MANIFEST} does not list {name}")
    return manifest


def _checked(files: Mapping[str, bytes], name: str, entry: FileEntry) -> bytes:
    if name not in files:
        raise InputError(f"{name} is missing")
    if len(files[name]) != entry.size or hashlib.sha256(files[name]).hexdigest() != entry.sha256:
        raise InputError(f"{name} is damaged: it does not match its hash in {layout.MANIFEST}")
    return files[name]


def _parse(model: type[Model], files: Mapping[str, bytes], name: str) -> Model:
    try:
        return model.model_validate_json(files[name])
    except ValidationError as error:
        problem = unknown_part(error) or f"is not valid: {first_problem(error)}"
        raise InputError(f"{name} {problem}") from error


def _training_histogram(reference: Reference, features: int) -> np.ndarray:
    rows = reference.histogram
    if (
        not len(rows) == len(reference.benign_histogram) == len(reference.benign_median) == features
        or len({len(row) for row in rows + reference.benign_histogram}) != 1
        or not all(2 <= len(row) <= 256 and sum(row) for row in rows)
    ):
        raise InputError(f"{layout.REFERENCE} does not fit {layout.PREPROCESSING}")
    return np.array(rows)
