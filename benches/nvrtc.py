#!/usr/bin/env python3
"""Times NVRTC on CUDA files, beside the smoother in C++ templates. It needs no GPU."""

import argparse
import ctypes
import functools
import os
import statistics
import sys
import time
from pathlib import Path

TEMPLATES = Path(__file__).resolve().parent / "native" / "zoo" / "smoother.cuh"

# Those of guanaco's exact kernels, on an H100.
OPTIONS = ["--gpu-architecture=sm_90", "--std=c++17", "--fmad=false"]


class Nvrtc:
    """The library, found as guanaco finds it."""

    def __init__(self) -> None:
        roots = [os.environ.get("CUDA_PATH"), os.environ.get("CUDA_HOME"), "/usr/local/cuda"]
        folders = ["", *(f"{root}/lib64/" for root in roots if root)]
        paths = [f"{folder}libnvrtc.so.{major}" for folder in folders for major in (14, 13, 12)]
        for path in [named] if (named := os.environ.get("GUANACO_NVRTC")) else paths:
            try:
                self.library = ctypes.CDLL(path)
                break
            except OSError:
                continue
        else:
            raise OSError("NVRTC was not found; put its folder on LD_LIBRARY_PATH")
        major, minor = ctypes.c_int(), ctypes.c_int()
        self.library.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
        # NVRTC opens this by name alone, which fails off the search path unless it is open.
        builtins = Path(path).with_name(f"libnvrtc-builtins.so.{major.value}.{minor.value}")
        self.builtins = ctypes.CDLL(str(builtins)) if builtins.exists() else None
        # From 12.9 on, NVRTC would take a source that it has seen from the driver's cache.
        self.options = OPTIONS + ["--no-cache"] * ((major.value, minor.value) >= (12, 9))
        # The first compilation also loads the compiler.
        self.seconds(b"__global__ void empty() {}", "empty.cu")

    def seconds(self, source: bytes, name: str) -> float:
        """The time to make a cubin."""
        library, program = self.library, ctypes.c_void_p()
        options = (ctypes.c_char_p * len(self.options))(*map(str.encode, self.options))
        if library.nvrtcCreateProgram(ctypes.byref(program), source, name.encode(), 0, None, None):
            raise OSError(f"NVRTC cannot create a program of {name}")
        try:
            start = time.perf_counter()
            if library.nvrtcCompileProgram(program, len(options), options) == 0:
                return time.perf_counter() - start
            size = ctypes.c_size_t()
            library.nvrtcGetProgramLogSize(program, ctypes.byref(size))
            log = ctypes.create_string_buffer(size.value)
            library.nvrtcGetProgramLog(program, log)
            raise OSError(f"NVRTC cannot compile {name}:\n{log.value.decode(errors='replace')}")
        finally:
            library.nvrtcDestroyProgram(ctypes.byref(program))


@functools.cache
def loaded() -> Nvrtc:
    return Nvrtc()


def median_seconds(files: list[Path], runs: int) -> list[float]:
    """For each file. They take turns, so that all meet the same disturbances."""
    turns = [[loaded().seconds(f.read_bytes(), f.name) for f in files] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="from GUANACO_DUMP")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="(default: 3)")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    files = [TEMPLATES, *options.files]
    times = median_seconds(files, options.runs)
    for file, seconds in zip(files, times, strict=True):
        print(f"{seconds:7.3f} s  {seconds / times[0]:6.2f} times  {file.name}")


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"error: {error}")
