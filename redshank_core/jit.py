"""Numba decorators: bounds-checked, cached, and safe to use across files."""

import functools
import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import llvmlite.binding as llvm
import numba
from numba.core import caching, codegen, compiler

Function = TypeVar("Function", bound=Callable[..., Any])
# One element of a structured array. In compiled code it is a reference, so writes reach the array.
Row = Any

# The modules of this package that kernels take functions or constants from.
_SHARED = ("addresses", "facts", "features", "flows", "hashing", "home", "icmp", "jit", "vocabulary")
# The same, for the few folders that import them.
_RARELY_SHARED = ("fact_codes",)


@functools.cache
def _digest(folder: Path) -> bytes:
    above = (each for each in folder.parents if each == folder.parent or (each / "__init__.py").exists())
    sources = sorted([*folder.glob("*.py"), *(path for each in above for path in each.glob("*_layout.py"))])
    sources += folder.parent.glob("engine/slots.py")
    own = b"".join(source.read_bytes() for source in sources)
    shared = (*_SHARED, *(name for name in _RARELY_SHARED if f"core.{name}".encode() in own))
    core = b"".join(Path(__file__).with_name(f"{name}.py").read_bytes() for name in shared)
    return hashlib.sha256(own + core).digest()


class _FolderStamp:
    """Numba watches only a kernel's own file, so it would keep stale code after an edit to a callee."""

    _py_file: str

    def get_source_stamp(self) -> bytes:
        return _digest(Path(self._py_file).parent)


class _ReadOnlyLocator(caching.InTreeCacheLocator):
    def ensure_cache_path(self) -> None:
        """Numba would pass over a folder that it cannot write to, and what was compiled into it before."""


class _Storage(caching.CompileResultCacheImpl):
    # The first that can be written to: NUMBA_CACHE_DIR, __pycache__, the user's cache folder.
    _locator_classes = tuple(
        type(locator.__name__, (_FolderStamp, locator), {})
        for locator in (
            caching.UserProvidedCacheLocator,
            caching.InTreeCacheLocator,
            caching.UserWideCacheLocator,
            _ReadOnlyLocator,
        )
    )

    def reduce(self, result: object) -> tuple[object, ...]:
        """Beside the machine code Numba keeps bitcode, to inline into callers that a kernel does not have.

        Loading that costs time and tens of megabytes. Only the names of its functions are needed.
        """
        (name, kind, (machine_code, bitcode)), *rest = super().reduce(result)
        module = llvm.parse_bitcode(bitcode)
        names = (function.name for function in module.functions if not function.is_declaration)
        stubs = llvm.parse_assembly("".join(f'@"{each}" = internal constant i8 0\n' for each in names))
        return ((name, kind, (machine_code, stubs.as_bitcode())), *rest)


class _Cache(caching.FunctionCache):
    _impl_class = _Storage

    def load_overload(self, signature: object, context: object) -> object:
        """Numba would first load its whole compiler: half a second that cached code has no use for."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, signature: object, result: object) -> None:
        """A read-only or full disk only means that the next run compiles too."""
        try:
            super().save_overload(signature, result)
        except OSError:
            # The index is written first, and may now name the code of an earlier release.
            with suppress(OSError):
                Path(self._cache_file._index_path).unlink()


class _PartLibrary(codegen.JITCodeLibrary):
    """Numba would optimise each part with all below it and make machine code of that, which nothing runs."""

    def _optimize_final_module(self) -> None:
        """The kernel's own optimisation covers it."""

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelLibrary(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Once. Numba's other round is for reference counts, which kernels do not have."""
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _KernelCompiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


class _PartCompiler(compiler.Compiler):
    def define_pipelines(self) -> Any:
        context = self.state.targetctx = self.state.targetctx.subtarget()
        self.state.library = _PartLibrary(context.codegen(), self.state.func_id.func_qualname)
        # Numba files a function under its entry point, which must be a built-in and is never called.
        context.get_executable = lambda *_: object().__dir__
        return super().define_pipelines()


_PART = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "pipeline_class": _PartCompiler}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and compiled code does not.

    Its callees and constants must live in its own folder, in a `*_layout.py` or `engine/slots.py` of a
    folder above, or in one of the `_SHARED` modules. An edit to any of those compiles it again.
    """
    dispatcher: Any = _compile(function, nogil=True, pipeline_class=_KernelCompiler)
    dispatcher._cache = _Cache(function)
    return dispatcher


def compiled(function: Function) -> Function:
    """Compile a function that only kernels call; it is cached as part of them."""
    return _compile(function, forceinline=True, **_PART)


def outlined(function: Function) -> Function:
    """Like `compiled`, for a long function or one with many callers: inlining those slows compiling down."""
    return _compile(function, **_PART)


def _compile(function: Function, **options: object) -> Function:
    # Without Numba's runtime (_nrt) nothing is allocated, and arrays pass between functions uncounted.
    return numba.njit(boundscheck=True, error_model="numpy", _nrt=False, **options)(function)
