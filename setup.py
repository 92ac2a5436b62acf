"""Lists the packages and compiles the Cython kernels; everything else is declared in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_namespace_packages, setup

kernels = [
    Extension(".".join(source.with_suffix("").parts), [str(source)], extra_compile_args=["-O2", "-g0"])
    for source in sorted(Path("lrsplice").rglob("*.pyx"))
]
unchecked = dict.fromkeys(["boundscheck", "wraparound", "initializedcheck"], False)
directives = {"language_level": 3, "cdivision": True, **unchecked}
setup(
    # No search finds lrsplice.example: it is the top-level data folder.
    packages=[
        *find_namespace_packages(include=["lrsplice", "lrsplice.*"], exclude=["*.__pycache__"]),
        "lrsplice.example",
    ],
    ext_modules=cythonize(kernels, compiler_directives=directives, build_dir="build/cython"),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
