"""In PyTorch: the paper's `hybrid`, ours for `content`, their `branches` and `loss`, and the `student`."""
