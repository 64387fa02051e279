"""Kernels in processes of their own, on a copy of the package that the tests may edit."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

import trustrec

SHAPES = """
from typing import NamedTuple
from trustrec.support.jit import inline

class Pair(NamedTuple):
    low: float
    high: float

@inline
def scale(value):
    return 2 * value
"""
KERNELS = """
from {} import scale
from trustrec.support.jit import kernel

@kernel
def width(pair):
    return scale(pair.high - pair.low)

@kernel
def at(values, index):
    return values[index]
"""
PRELUDE = """
import os, signal, threading
import numpy as np
from numba.core import event
from trustrec.support import shapes
from trustrec.support.kernels import at, width
compiled = event.RecordingListener()
event.register("numba:compile", compiled)
"""
ASK = "print(width(shapes.Pair(1.0, 4.0)), 'compiled' if compiled.buffer else 'loaded')"


class Install:
    def __init__(self, root):
        self.root, self.support = root, root / "trustrec/support"
        source = Path(trustrec.__file__).parent
        shutil.copytree(source, root / "trustrec", ignore=shutil.ignore_patterns("__pycache__"))
        (self.support / "shapes.py").write_text(SHAPES)
        (self.support / "kernels.py").write_text(KERNELS.format("trustrec.support.shapes"))

    def start(self, script, **settings):
        inherited = {key: value for key, value in os.environ.items() if "NUMBA" not in key}
        own = {"PYTHONPATH": str(self.root), "XDG_CACHE_HOME": str(self.root / "home")}
        return subprocess.Popen(
            [sys.executable, "-B", "-c", PRELUDE + dedent(script)],
            env=inherited | own | settings,
            cwd=self.root,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def __call__(self, script=ASK, **settings):
        return finish(self.start(script, **settings))

    def entries(self):
        return sorted(self.root.rglob("*.kernel"))


def finish(process):
    with process:
        try:
            return process.communicate(timeout=120)[0].strip()
        finally:
            process.kill()


def edit(path, old, new):
    """Keeps the time of the file, as some installers do."""
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def run(tmp_path):
    return Install(tmp_path)


def test_an_upgrade_runs_no_old_code_and_leaves_none(run):
    assert (run(), run()) == ("6.0 compiled", "6.0 loaded")
    edit(run.support / "shapes.py", "2 *", "3 *")
    assert run() == "9.0 compiled"
    edit(run.support / "shapes.py", "Pair", "Span")
    assert run(ASK.replace("Pair", "Span")) == "9.0 compiled"
    assert len(run.entries()) == 1


def test_a_process_that_outlives_an_upgrade_stores_nothing(run):
    upgrade = f"open(shapes.__file__, 'w').write({SHAPES.replace('2 *', '3 *')!r})\n"
    assert run(upgrade + ASK) == "6.0 compiled"
    assert not run.entries()


def test_a_users_kernel_follows_the_users_files(run):
    (run.root / "helpers.py").write_text(SHAPES)
    (run.root / "mine.py").write_text(KERNELS.format("helpers"))
    ask = "from mine import width\n" + ASK
    assert (run(ask), run(ask)) == ("6.0 compiled", "6.0 loaded")
    edit(run.root / "mine.py", "high -", "high +")
    assert run(ask) == "10.0 compiled"
    edit(run.root / "helpers.py", "2 *", "3 *")
    assert run(ask) == "15.0 compiled"
    assert len(run.entries()) == 1


def test_a_damaged_entry_is_made_again(run):
    ask = """
        for kind in "i1 i2 i4 i8 u1 u2".split():
            compiled.buffer.clear()
            print(at(np.arange(3, dtype=kind), 2), bool(compiled.buffer))
    """
    run(ask)
    empty, cut, flipped, swapped, unreadable, folder = run.entries()
    swapped.write_bytes(empty.read_bytes())
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:-100])
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 1
    flipped.write_bytes(content)
    unreadable.unlink()
    unreadable.symlink_to(unreadable)  # permissions do not bind root
    folder.unlink()
    folder.mkdir()
    assert run(ask).splitlines() == ["2 True"] * 6
    assert sorted(run(ask).splitlines()) == ["2 False"] * 5 + ["2 True"]


def test_without_a_folder_each_run_compiles(run):
    (run.support / "__pycache__").touch()
    (run.root / "home").touch()
    assert run(HOME=str(run.root / "home")) == "6.0 compiled"


def test_processes_that_compile_at_once_keep_their_signatures_apart(run):
    """Numba gives these tuples one name."""
    define = "from typing import NamedTuple\nclass Pair(NamedTuple):\n  {}: float\n  {}: float\n"
    (run.root / "up.py").write_text(define.format("low", "high"))
    (run.root / "down.py").write_text(define.format("high", "low"))
    asks = [f"import {name} as shapes\n{ASK}" for name in ("up", "down")]
    assert list(map(finish, list(map(run.start, asks)))) == ["6.0 compiled", "-6.0 compiled"]
    assert list(map(run, asks)) == ["6.0 loaded", "-6.0 loaded"]


def test_bounds_checks_have_entries_of_their_own(run):
    beyond = "print(at(np.arange(9)[:3], 5))"
    assert run(beyond) == "5"
    assert "IndexError" in run(beyond, NUMBA_BOUNDSCHECK="1")
    assert len(run.entries()) == 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_while_a_thread_compiles_can_compile(run):
    script = """
        thread = threading.Thread(target=width, args=[shapes.Pair(1.0, 4.0)])
        thread.start()
        while not compiled.buffer:
            thread.join(0.001)
        if not os.fork():
            signal.alarm(60)
            os._exit(at(np.arange(9), 7))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert run(script, PYTHONWARNINGS="ignore") == "7"


def ctrl_c_in(place):
    """A script's start: SIGINT arrives in the first function of llvmlite that has this name."""
    return dedent(f"""
        import sys
        def press(frame, what, _):
            if what == "line" and frame.f_code.co_name == {place!r}:
                sys.settrace(None)
                signal.raise_signal(signal.SIGINT)
            return press if "llvmlite" in frame.f_code.co_filename else None
        class Arm(event.RecordingListener):
            def on_start(self, _):
                if not self.buffer:
                    self.buffer.append(sys.settrace(press))
        event.register("numba:compiler_lock", Arm())
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    """)


@pytest.mark.parametrize("place", ["__del__", "_raw_object_cache_getbuffer"])
def test_ctrl_c_in_a_destructor_or_callback_stops_the_caller(run, place):
    script = ctrl_c_in(place) + dedent("""
        try:
            at(np.arange(9), 7)
        except KeyboardInterrupt:
            print("stopped")
        print(at(np.arange(9), 7), signal.getsignal(signal.SIGINT) is signal.default_int_handler)
    """)
    for _ in ("compiling", "loading"):
        assert run(script).splitlines() == ["stopped", "7 True"]


def test_ctrl_c_in_a_destructor_stops_a_command(run):
    command = "from trustrec.cli import main; main('fit demo --model bias -o m'.split())"
    job = run.start(ctrl_c_in("__del__") + command)
    assert "Traceback" not in finish(job)
    assert job.returncode == 130
    assert not (run.root / "m").exists()
