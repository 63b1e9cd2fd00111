"""Builds ext/LAYER/*.pyx as the modules mrcore._native.LAYER.*, all in one shared library.

MRCORE_SANITIZE=1 adds bounds checks, ASan and UBSan.
"""

import gc
import os
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.modified import newer_group

SANITIZE = os.environ.get("MRCORE_SANITIZE") == "1"
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"] if SANITIZE else []
OPTIMIZE = ["-O1", "-g1", "-DMR_SANITIZE"] if SANITIZE else ["-O3", "-g0"]
# Exact float sums need each operation rounded on its own, so no fused multiply-add.
COMPILE = [*OPTIMIZE, *SANITIZERS, "-ffp-contract=off", "-Wno-unused-function"]
HEADERS = sorted(map(str, Path("ext").glob("*/*.h")))
JOBS = os.cpu_count() or 1
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": SANITIZE,
    "initializedcheck": SANITIZE,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "binding": False,
    "embedsignature": True,
    "embedsignature.format": "python",
}


def if_accepted(flag: str) -> list[str]:
    compiler = (os.environ.get("CC") or sysconfig.get_config_var("CC")).split()
    trial = subprocess.run([*compiler, flag, "-c", "-x", "c", os.devnull, "-o", os.devnull], capture_output=True)
    return [] if trial.returncode else [flag]


# Many Intel cores decode a jump slowly if it crosses a 32-byte boundary. The padding runs on any x86.
COMPILE += if_accepted("-Wa,-mbranches-within-32B-boundaries")


def cimport_root() -> str:
    """A folder in which Cython finds ext/ under its package name."""
    link = Path("build/cimport/mrcore/_native")
    if not link.is_symlink():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to("../../../ext")
    return str(link.parents[1])


def c_files() -> list[str]:
    """Translates what has changed. The largest come first, so that no core is left with a long one at the end."""
    # At the usual threshold, Cython spends a third of its time in collections that walk its live syntax trees.
    gc.set_threshold(200_000)
    sources = sorted(Path("ext").glob("*/*.pyx"))
    modules = cythonize(
        [Extension(f"mrcore._native.{source.parent.name}.{source.stem}", [str(source)]) for source in sources],
        build_dir="build/sanitize" if SANITIZE else "build/c",
        include_path=[cimport_root()],
        compiler_directives=DIRECTIVES,
        nthreads=JOBS,
        quiet=True,
    )
    return sorted((module.sources[0] for module in modules), key=os.path.getsize, reverse=True)


class BuildLibrary(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        # pip would build an editable install in a temporary folder, and the next build would compile everything again.
        self.build_temp = f"build/temp.{self.plat_name}-{sys.implementation.cache_tag}"

    def build_extension(self, library: Extension) -> None:
        """setuptools would compile a library's files one by one, and all of them after any change."""
        sources = c_files()
        with ThreadPoolExecutor(JOBS) as pool:
            library.extra_objects = library.depends = list(pool.map(self.object_of, sources))
        super().build_extension(library)

    def object_of(self, source: str) -> str:
        [path] = self.compiler.object_filenames([source], output_dir=self.build_temp)
        if newer_group([source, *HEADERS], path):
            self.compiler.compile([source], self.build_temp, include_dirs=["ext"], extra_postargs=COMPILE)
        return path


if __name__ == "__main__":
    library = Extension("mrcore._native.library", [], extra_link_args=SANITIZERS)
    setup(ext_modules=[library], cmdclass={"build_ext": BuildLibrary})
