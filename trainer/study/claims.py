"""What the paper reports, as fractions, under the names that our own figures have."""

PAPER = (
    "Consistency-Regularized Hybrid Deep Learning with Entropy-Weighted Attention and Branch Dropout "
    "for Intrusion Detection in IoT Networks"
)

_ABLATION = {
    "Full": (0.9999, 0.9214),
    "No consistency loss": (0.9994, 0.9047),
    "No entropy weighting": (0.9996, 0.9103),
    "No branch dropout": (0.9997, 0.9138),
    "No severity": (0.9997, 0.9082),
    "No BiLSTM": (0.9998, 0.9102),
    "No CNN": (0.9994, 0.8914),
    "No DNN": (0.9996, 0.9088),
    "CNN alone": (0.9998, 0.8947),
    "DNN alone": (0.9994, 0.8791),
    "BiLSTM alone": (0.9953, 0.8423),
}
_DETAIL_NAMES = (
    "binary.precision",
    "binary.recall",
    "binary.f1",
    "binary.fnr",
    "multiclass.accuracy",
    "multiclass.macro_precision",
    "multiclass.macro_recall",
    "corruption_loss",
)
_DETAILS = {
    "Full": (1.0, 0.9997, 0.9998, 2.65e-4, 0.9731, 0.9308, 0.9123, 0.002),
    "CNN alone": (0.9999, 0.9995, 0.9998, 3.09e-4, 0.9612, 0.9014, 0.8891, 0.004),
    "DNN alone": (1.0, 0.9990, 0.9995, 9.93e-4, 0.9543, 0.8905, 0.8683, 0.005),
    "BiLSTM alone": (1.0, 0.9915, 0.9957, 8.49e-3, 0.9378, 0.8561, 0.8297, 0.010),
}

CLAIMS: dict[str, dict[str, float]] = {
    name: {"binary.accuracy": accuracy, "multiclass.macro_f1": macro_f1}
    | dict(zip(_DETAIL_NAMES, _DETAILS.get(name, ()), strict=False))
    for name, (accuracy, macro_f1) in _ABLATION.items()
}
