"""The models in PyTorch: the `hybrid` with its three `branches`, its `loss`, and the small `student`."""
