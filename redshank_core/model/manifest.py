"""The JSON documents of a bundle that detection relies on."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from redshank_core.model.preprocessing import Unit
from redshank_core.vocabulary import CATEGORIES

# Version 2 may read names, requests and shape. A model of the 42 features alone stays version 1.
FORMAT_VERSION = 2

MANIFEST = "manifest.json"
HYBRID = "hybrid.onnx"
STUDENT = "student.onnx"
PREPROCESSING = "preprocessing.json"
REFERENCE = "reference.json"
VECTORS = "vectors.json"
WEIGHTS = "weights.npz"
FINGERPRINTS = "fingerprints.bin"
TRAINING = "training.json"
METRICS = "metrics.json"
CARD = "CARD.md"
REQUIRED_FILES = (HYBRID, STUDENT, PREPROCESSING, REFERENCE, VECTORS)

Count = Annotated[int, Field(ge=0, lt=2**53)]
FileName = Annotated[str, Field(pattern=r"^\w[\w.-]{0,63}$")]


class Document(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


class FileEntry(Document):
    size: Count
    sha256: str


class Cascade(Document):
    """The student settles a row when it is more sure than this of both."""

    verdict_certainty: Unit
    category_certainty: Unit


class Manifest(Document):
    format_version: int = 1
    profile: str = Field(pattern=r"^[a-z]{1,16}$")
    # The versions that this one was trained from, its parent first.
    lineage: tuple[Annotated[str, Field(pattern=r"^[a-z]+-[0-9a-f]+$")], ...] = ()
    features: tuple[str, ...]
    classes: tuple[str, ...]
    category_weights: tuple[Unit, ...] = Field(min_length=len(CATEGORIES), max_length=len(CATEGORIES))
    cascade: Cascade
    files: dict[FileName, FileEntry] = Field(default_factory=dict, max_length=32)


class Reference(Document):
    """What the training data looked like, in scaled features. A histogram has a row per feature."""

    histogram: list[list[Count]]
    benign_histogram: list[list[Count]]
    benign_median: list[Unit]
    # The attack probability of benign validation rows, in equal bins.
    benign_scores: list[Count]


class Vectors(Document):
    """Made-up rows, None where a value is unknown, and the probabilities that training got for them."""

    values: list[list[float | None]] = Field(min_length=1, max_length=1024)
    hybrid: list[list[float]]
    student: list[list[float]]
