"""Numba decorators: bounds-checked, cached, and safe to use across files."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import caching

Function = TypeVar("Function", bound=Callable[..., Any])
# One element of a structured array. In compiled code it is a reference, so writes reach the array.
Row = Any

_SHARED_LAYOUTS = ("flows.py", "features.py", "vocabulary.py", "icmp.py", "hashing.py", "jit.py")


@functools.cache
def _digest(folder: Path) -> bytes:
    sources = sorted([*folder.glob("*.py"), *folder.parent.glob("*_layout.py")])
    sources += [Path(__file__).with_name(name) for name in _SHARED_LAYOUTS]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).digest()


class _FolderStamp:
    """Numba watches only a kernel's own file, so it would keep stale code after an edit to a callee."""

    _py_file: str

    def get_source_stamp(self) -> bytes:
        return _digest(Path(self._py_file).parent)


class _Storage(caching.CompileResultCacheImpl):
    # NUMBA_CACHE_DIR where it is set, else __pycache__, else (in a read-only install) the user's cache.
    _locator_classes = tuple(
        type(locator.__name__, (_FolderStamp, locator), {})
        for locator in (
            caching.UserProvidedCacheLocator,
            caching.InTreeCacheLocator,
            caching.UserWideCacheLocator,
        )
    )


class _Cache(caching.FunctionCache):
    _impl_class = _Storage

    def load_overload(self, signature: object, context: object) -> object:
        """Numba would first load its whole compiler: half a second that cached code has no use for."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls.

    Its callees and constants must live in its own folder, in a `*_layout.py` of the folder above, or in
    this package's record modules. An edit to any of those compiles it again.
    """
    dispatcher: Any = _compile(function, nogil=True)
    # With nowhere at all to write, Numba raises this, and every run compiles.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _Cache(function)
    return dispatcher


def compiled(function: Function) -> Function:
    """Compile a function that only kernels call; it is cached as part of them."""
    return _compile(function, no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)


def _compile(function: Function, **options: bool) -> Function:
    # Without Numba's runtime (_nrt) nothing is allocated, and arrays pass between functions uncounted.
    return numba.njit(boundscheck=True, error_model="numpy", _nrt=False, **options)(function)
