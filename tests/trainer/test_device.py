"""Training on another device than the CPU, with torch's `meta` device in the place of a GPU.

That device holds no values, so this shows only that each tensor is where CUDA would need it.
"""

from importlib import import_module

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves

from tests.trainer.builders import made_up_rows, small_recipe
from trainer.training import train

META, aten = torch.device("meta"), torch.ops.aten


class AsStrictAsCuda(TorchDispatchMode):
    """Refuses to mix devices, and makes up whatever is read back from `meta`."""

    def __init__(self):
        super().__init__()
        self.updates = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        # CUDA takes indexes and single numbers from the CPU.
        indexed = operation.overloadpacket in (aten.index, aten.index_put, aten._index_put_impl_)
        operands = tree_leaves((args[0], args[2:]) if indexed else (args, kwargs))
        tensors = [each for each in operands if isinstance(each, torch.Tensor)]
        if any(each.is_meta for each in tensors):
            if operation is aten._local_scalar_dense.default:
                return True if args[0].dtype == torch.bool else 1.0
            if operation is aten._to_copy.default and kwargs.get("device", META) != META:
                return torch.full(args[0].shape, 0.01, dtype=args[0].dtype)
            if operation is not aten.copy_.default:
                assert all(each.is_meta or not each.dim() for each in tensors), f"{operation} mixes devices"
            self.updates += operation.overloadpacket is aten._fused_adamw_
        return operation(*args, **kwargs)


@pytest.mark.filterwarnings("ignore:.*to a meta parameter")
@pytest.mark.parametrize("profile", ["paper", "field"])
def test_a_run_on_another_device_resumes_and_ends_in_a_bundle(profile, tmp_path, monkeypatch):
    def interrupt(stage, done, total):
        if stage == "Epoch 2 of 2":
            raise KeyboardInterrupt

    monkeypatch.setattr(import_module("torch.optim.adam"), "_device_dtype_check_for_fused", lambda _: None)
    # The exporter cannot trace through a dispatch mode.
    monkeypatch.setattr(torch.onnx, "export", _disable_current_modes()(torch.onnx.export))
    torch.set_num_threads(1)
    rows, recipe = made_up_rows(140), small_recipe(profile, epochs=2, inputs=("dur", "sbytes", "recognised"))
    with AsStrictAsCuda() as device:
        with pytest.raises(KeyboardInterrupt):
            train(rows, recipe, device=META, checkpoint=tmp_path / "saved", progress=interrupt)
        bundle = train(rows, recipe, device=META, checkpoint=tmp_path / "saved")
    assert device.updates == 4
    assert bundle.manifest.profile == profile
