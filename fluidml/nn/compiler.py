"""Which processor the kernels are built for, and how they are compiled and cached."""

import contextlib
import hashlib
import os
import pickle
import platform
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite.binding
import numba
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary, get_host_cpu_features
from numba.core.compiler import Compiler

Function = TypeVar("Function", bound=Callable[..., Any])

CPU = numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name()
FEATURES = get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES
X86 = llvmlite.binding.get_process_triple().startswith("x86_64")


def _lanes() -> int:
    # LLVM splits or widens any vector to suit the processor, so every width can be tested anywhere.
    forced = os.environ.get("FLUIDML_VECTOR_LANES")
    if forced in ("4", "8", "16"):
        return int(forced)
    features = FEATURES.split(",")
    return 16 if "+avx512f" in features else 8 if "+avx" in features else 4


LANES = _lanes()
REGISTERS = 16 if X86 and LANES < 16 else 32

# Numba watches only the file that defines an entry point, and not those whose code it takes in.
_SOURCES = "activations compiler epochs forward layout network product progress recipe step vector"


def _fingerprint() -> str:
    target = (numba.__version__, sys.version_info[:2], platform.machine(), CPU, FEATURES, LANES)
    digest = hashlib.sha256(repr(target).encode())
    for name in _SOURCES.split():
        digest.update(Path(__file__).with_name(f"{name}.py").read_bytes())
    return digest.hexdigest()[:16]


FINGERPRINT = _fingerprint()
# Kernels never allocate, so they need no reference counts; and division must not raise.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False, "no_rewrites": True}


def kernel(function: Function) -> Function:
    """A function that only other compiled code calls."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A kernel that becomes part of each caller."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """A cache that is only ever a short cut: if it is damaged or the disk is full, the kernel compiles."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own method first sets up its whole compiler and SciPy, which takes longer than the load.
        try:
            return self._load_overload(signature, context)
        except (OSError, EOFError, pickle.UnpicklingError):
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(signature, result)


class _SelfContainedLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Code that calls only its own copies of other kernels.

    A process that compiles also has a separately optimised copy of each, which may fuse other products and
    sums. Calling those, it would round differently from a process that loads the cache.
    """

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvmlite.binding.Linkage.linkonce_odr:
                function.linkage = llvmlite.binding.Linkage.internal
        super()._optimize_final_module()


class _SelfContainedCompiler(Compiler):  # type: ignore[misc]
    def __init__(self, typing: Any, target: Any, _library: None, *others: Any) -> None:
        library = _SelfContainedLibrary(target.codegen(), "entry point")
        library.enable_object_caching()
        super().__init__(typing, target, library, *others)


def entry_point(function: Function) -> Function:
    """A kernel that Python calls. It releases the GIL and is kept on disk between starts."""
    function.__qualname__ += f"_{FINGERPRINT}"  # names the cache's files
    dispatcher = numba.njit(nogil=True, pipeline_class=_SelfContainedCompiler, **_OPTIONS)(function)
    # Numba tries the install folder, then the user's cache folder. With neither, every start compiles.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def is_on_disk(function: Any) -> bool:
    """Whether an entry point is compiled already, or can be loaded."""
    folder = function.stats.cache_path
    pattern = f"*.{function.py_func.__qualname__}-*.nbc"
    return bool(function.signatures) or (folder is not None and any(Path(folder).glob(pattern)))
