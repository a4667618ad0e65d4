"""What each row of `guanaco bench` is compared with, and the ratio that it should reach."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Native:
    """The baseline `<row>/<name>` of a program in native/."""

    source: str
    name: str
    optional: bool = False
    """It is no failure if the program answers nothing at all."""


@dataclass(frozen=True)
class Own:
    """Another row of the same run of `guanaco bench`."""

    tag: str
    row: str
    by_figure: bool = False
    """It has another extent, so the two figures are compared and not the two times."""

    @property
    def name(self) -> str:
        return f"{self.tag} {self.row}"


@dataclass(frozen=True)
class Target:
    """A bound on our speed or our time, as a multiple of the baseline's. With neither, a remark."""

    tag: str
    row: str
    baseline: Native | Own
    least_speed: float | None = None
    most_time: float | None = None
    rival: Native | None = None
    """A second baseline. The faster of the two counts."""

    def natives(self) -> list[Native]:
        return [each for each in (self.baseline, self.rival) if isinstance(each, Native)]


@dataclass(frozen=True)
class Mean:
    """A bound on the geometric mean of the speeds of a group's rows."""

    name: str
    targets: tuple[Target, ...]
    least_speed: float


@dataclass(frozen=True)
class Vectors:
    """An instruction set, as g++, Intel's runtime and Linux's list of a CPU's flags name it."""

    march: str
    intel: str
    flag: str


# By the value of GUANACO_VECTORS.
VECTORS = {
    "avx2": Vectors(march="x86-64-v3", intel="core-avx2", flag="avx2"),
    "avx512": Vectors(march="x86-64-v4", intel="skx", flag="avx512vl"),
}

PLAIN = Native("cuda_kernels.cu", "plain")
WIDE = Native("cuda_kernels.cu", "16-byte")
RAW = Native("cuda_runtime.cu", "raw")
MEMCPY = Native("cuda_runtime.cu", "cudaMemcpy")
CUBLAS = Native("cublas.cu", "cuBLAS")
CUB = Native("cub.cu", "CUB")
OPENMP = Native("openmp.cpp", "OpenMP")

# Rows that get a process of their own, like their baselines. After a process has worked on several
# streams, CUDA's driver makes each node of any graph slower. The smoother's dumps its source.
ALONE = {"graph", "smoother"}

STREAM = [f"{op}-{t}" for t in ("f32", "f64") for op in ("copy", "mul", "add", "triad", "dot")]

ZOO = ["options", "escape", "gravity", "lattice", "sparse", "blur", "tiles", "bitonic"]
ZOO += ["product", "cipher", "molecules", "lookup", "edits"]

WHOLE_ZOO = [*ZOO, "smoother"]

# The rows for what a kernel's first launch takes beyond a later one, each with that kernel's row.
FIRST_LAUNCHES = {f"first-{row}": row for row in WHOLE_ZOO}
# Large enough for the code that a real launch gets, and small enough that its run hides nothing.
FIRST_LAUNCH_SIZE = "2^22"

# Each type's target against cuBLAS, and its shapes that are not square. Those get half of it.
PRODUCTS = {
    "bf16": (0.6, ["odd", "thin", "flat"]),
    "f32": (0.8, ["odd", "thin", "flat", "deep"]),
    "f64": (0.45, ["odd", "thin"]),
}
MATMUL_CUBLAS = Native("matmul_cublas.cu", "cuBLAS")
OPENBLAS = Native("matmul_openblas.cpp", "OpenBLAS")
MATMUL = [
    *(
        Target(tag, f"matmul-{t}{suffix}", baseline, least * share)
        for t, (on_gpu, shapes) in PRODUCTS.items()
        for tag, baseline, least in [("cuda", MATMUL_CUBLAS, on_gpu), ("cpu-rayon", OPENBLAS, 0.7)]
        for suffix, share in [("", 1), *((f"-{shape}", 0.5) for shape in shapes)]
        if (tag, t) != ("cpu-rayon", "bf16")
    ),
    Target("cuda", "matmul-bf16-large", MATMUL_CUBLAS, 0.6),
    Target("cuda", "matmul-f32-tensor", MATMUL_CUBLAS),
    Target("cuda", "matmul-f64-tensor", MATMUL_CUBLAS, 0.7),
]

# Each transform with its target.
FFT = {f"fft-{shape}-{t}": 0.7 for t in ("f32", "f64") for shape in ("line", "rows", "cube")}
FFT |= {"fft-odd": 0.35, "fft-prime": 0.35}

SPMV = ["spmv", "spmv-f32", "spmv-skewed", "spmv-scattered"]
# Each sum along an axis, with its share of the target.
AXIS_SUMS = {"sum-first": 1.0, "sum-last": 1.0}
AXIS_SUMS |= {"sum-odd": 0.5, "sum-thin-first": 0.5, "sum-thin-last": 0.5}
# These have no target. Each has the row that does the same to a whole array.
SEGMENTED = {"sum-segments": "sum-f32", "scan-axis": "scan", "scan-segments": "scan"}
SEGMENTED |= {"sort-axis": "sort", "sort-segments": "sort"}

APPS = ["nas-cg", "nas-mg", "nas-ft", "tealeaf"]

# Names for several rows.
GROUPS = {
    "zoo": [*WHOLE_ZOO, *FIRST_LAUNCHES],
    "zoo-speed": WHOLE_ZOO,
    "apps": APPS,
    "zoo-first": [*FIRST_LAUNCHES],
    "linear": [*(target.row for target in MATMUL), *FFT, *SPMV, *AXIS_SUMS, *SEGMENTED],
}

NVCC = Native("zoo_cuda.cu", "nvcc")
OPENCL = Native("zoo_opencl.cpp", "OpenCL")
ZOO_OPENMP = Native("zoo_openmp.cpp", "OpenMP")
INTEL = Native("zoo_intel.cpp", "Intel", optional=True)
APPS_CUDA = Native("apps_cuda.cu", "CUDA")
APPS_OPENMP = Native("apps_openmp.cpp", "OpenMP")

MEANS = [
    Mean("zoo", tuple(Target("cuda", row, NVCC, 0.85) for row in ZOO), 1.0),
    Mean("zoo", tuple(Target("sycl-gpu", row, Own("cuda", row), 0.7) for row in ZOO), 0.9),
    Mean("zoo", tuple(Target("sycl-cpu", row, OPENCL, 0.35) for row in ZOO), 0.75),
    Mean(
        "zoo",
        tuple(Target("cpu-rayon", row, ZOO_OPENMP, 0.7, rival=INTEL) for row in WHOLE_ZOO),
        1.1,
    ),
    Mean("apps", tuple(Target("cuda", row, APPS_CUDA, 0.95) for row in APPS), 1.15),
    Mean("apps", tuple(Target("cpu-rayon", row, APPS_OPENMP, 0.95) for row in APPS), 1.15),
]

SMOOTHER = Target("cuda", "smoother", Native("zoo_smoother.cu", "templates"), least_speed=0.8)
# NVRTC's time for the generated source, as a multiple of its time for the templates.
SMOOTHER_COMPILATION = Target("cuda", "smoother", SMOOTHER.baseline, most_time=2)

TARGETS = [
    Target("cuda", "copy-f32", WIDE, least_speed=0.98),
    Target("cuda", "copy-f32", PLAIN, least_speed=1.2),
    Target("cuda", "triad-f32", WIDE, least_speed=0.98),
    Target("cuda", "dot-f32", CUBLAS, least_speed=0.98),
    Target("cuda", "copy-f64", WIDE, least_speed=0.98),
    Target("cuda", "copy-f64", PLAIN, least_speed=0.97),
    Target("cuda", "triad-f64", WIDE, least_speed=0.98),
    Target("cuda", "triad-f64", PLAIN, least_speed=0.97),
    Target("cuda", "dot-f64", CUBLAS, least_speed=0.98),
    Target("cuda", "sum-f32", CUB, least_speed=0.98),
    Target("cuda", "last-f32", Own("cuda", "sum-f32"), least_speed=0.85),
    Target("cuda", "heat", PLAIN, least_speed=1.25),
    Target("cuda", "heat-edge", PLAIN, least_speed=1.1),
    Target("cuda", "heat-3d", PLAIN, least_speed=1.1),
    Target("cuda", "transpose", PLAIN, least_speed=0.95),
    Target("cuda", "sgemm", PLAIN, least_speed=0.95),
    Target("cuda", "nbody", PLAIN, least_speed=0.95),
    Target("cuda", "tree-sum", PLAIN),
    Target("cuda", "scan", CUB, least_speed=1),
    Target("cuda", "histogram", CUB, least_speed=0.85),
    Target("cuda", "sort", Native("cub_sort.cu", "CUB"), least_speed=0.7),
    Target("cuda", "launch", RAW, most_time=1.1),
    Target("cuda", "launch-wait", RAW, most_time=1.1),
    Target("cuda", "graph", RAW, most_time=1.2),
    Target("cuda", "first-cached", Own("cuda", "first-cold"), most_time=0.1),
    Target("cuda", "memcpy", MEMCPY, least_speed=0.97),
    Target("cuda", "box-copy", MEMCPY, least_speed=0.7),
    Target("cuda", "fill-12", MEMCPY, least_speed=0.7),
    Target("cuda", "pool", Native("cuda_runtime.cu", "cudaMallocAsync"), most_time=3),
    Target("cuda", "upload", MEMCPY, least_speed=4),
    Target("cuda", "download", MEMCPY, least_speed=3),
    *(Target("sycl-gpu", row, Own("cuda", row), least_speed=0.9) for row in [*STREAM, "heat"]),
    Target("cpu-rayon", "triad-f32", OPENMP, least_speed=1.2),
    Target("cpu-rayon", "copy-f64", OPENMP, least_speed=0.95),
    Target("cpu-rayon", "triad-f64", OPENMP, least_speed=1.2),
    Target("cpu-rayon", "dot-f64", OPENMP, least_speed=1),
    Target("cpu-rayon", "heat", OPENMP, least_speed=1),
    Target("cpu-rayon", "heat-edge", OPENMP, least_speed=1),
    Target("cpu-rayon", "heat-edge", Native("openmp.cpp", "OpenMP-interior")),
    Target("cpu-rayon", "triad-1024", OPENMP, most_time=0.25),
    Target("cpu-rayon", "triad-65536", OPENMP, most_time=1.2),
    *(
        Target(tag, f"{form}-1024", Own(tag, "triad-1024"), most_time=1.1)
        for tag in ["cuda", "cpu-rayon"]
        for form in ["group", "capture", "any"]
    ),
    *(
        Target(tag, "chain", Own(tag, "chain-apart"), most_time=0.35)
        for tag in ["cuda", "cpu-rayon"]
    ),
    Target("cpu-rayon", "tree-sum", Native("opencl.cpp", "OpenCL"), most_time=1),
    Target("cpu-rayon", "sort", Own("cpu-rayon", "sort-rayon"), least_speed=1),
    Target("cpu-serial", "functions-f32", Own("cpu-serial", "std-functions-f32"), least_speed=0.7),
    Target("cpu-serial", "functions-f64", Own("cpu-serial", "std-functions-f64"), least_speed=0.7),
    *MATMUL,
    *(Target("cuda", row, Native("cufft.cu", "cuFFT"), least) for row, least in FFT.items()),
    *(
        Target("cpu-rayon", row, Native("fftw_openmp.cpp", "FFTW"), least)
        for row, least in FFT.items()
    ),
    *(Target("cuda", row, Native("cusparse.cu", "cuSPARSE"), 0.85) for row in SPMV),
    *(Target("cpu-rayon", row, OPENMP, 0.9) for row in SPMV),
    *(
        Target(tag, "spmv-skewed", Own(tag, "spmv", by_figure=True))
        for tag in ["cuda", "cpu-rayon"]
    ),
    *(
        Target(tag, row, Own(tag, "sum-f32", by_figure=True), share * least)
        for tag, least in [("cuda", 0.85), ("cpu-rayon", 0.9)]
        for row, share in AXIS_SUMS.items()
    ),
    *(
        Target(tag, row, Own(tag, whole, by_figure=True))
        for tag in ["cuda", "cpu-rayon"]
        for row, whole in SEGMENTED.items()
    ),
    *(
        Target("cuda", row, Native("cub_segments.cu", "CUB"))
        for row in SEGMENTED
        if row != "scan-axis"
    ),
    *(target for mean in MEANS for target in mean.targets),
    Target("cuda", "nas-ft", Native("apps_cufft.cu", "cuFFT")),
    Target("cpu-rayon", "nas-ft", Native("apps_fftw_openmp.cpp", "FFTW")),
    *(Target("cpu-rayon", row, INTEL, most_time=0.2) for row in FIRST_LAUNCHES),
    SMOOTHER,
    Target("sycl-gpu", "smoother", Own("cuda", "smoother")),
]
