import io
import json
import zipfile

import numpy as np
import pytest

import trustrec as tr
from trustrec.errors import ModelFileError
from trustrec.models import archive
from trustrec.models.registry import MODELS


def saved(model):
    model.save(buffer := io.BytesIO())
    return buffer.getvalue()


def with_member(content, name, change):
    """The file with one member changed and valid checksums."""
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(out := io.BytesIO(), "w") as new,
    ):
        for member in old.namelist():
            body = old.read(member)
            if member == name == "trustrec.json":
                body = json.dumps(json.loads(body) | change)
            elif member == name:
                np.save(array := io.BytesIO(), change(np.load(io.BytesIO(body))))
                body = array.getvalue()
            new.writestr(member, body)
    return out


@pytest.fixture(scope="module")
def content(small):
    return saved(tr.HybridCF(threshold=0.3).fit(small))


def test_settings_survive(content):
    assert repr(tr.load(io.BytesIO(content))) == "HybridCF(threshold=0.3)"


def test_a_newer_file_says_to_upgrade(content):
    with pytest.raises(ModelFileError, match="newer trustrec"):
        tr.load(with_member(content, "trustrec.json", {"format": archive.FORMAT_VERSION + 1}))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ModelFileError, match=r"gone\.trustrec: No such file"):
        tr.load(tmp_path / "gone.trustrec")


def test_a_cut_or_flipped_file_is_refused_or_unchanged(content):
    for place in np.random.default_rng(0).integers(0, len(content), 60):
        flipped = bytearray(content)
        flipped[place] ^= 0x10
        for broken in (content[:place], flipped):
            try:
                assert saved(tr.load(io.BytesIO(broken))) == content
            except ModelFileError as error:
                assert "damaged" in str(error)


@pytest.mark.parametrize(
    "name, change",
    [
        ("ratings/column.npy", lambda a: a + 1000),
        ("ratings/row.npy", lambda a: a - 5),
        ("ratings/row.npy", lambda a: a[::-1]),
        ("ratings/value.npy", lambda a: a[:-1]),
        ("ratings/value.npy", lambda a: a * np.nan),
        ("ratings/value.npy", lambda a: a.astype(object)),
        ("ratings/time.npy", lambda a: np.ones(3)),
        ("links/column.npy", lambda a: a.astype(np.int64)),
        ("withdrawn.npy", lambda a: np.array([10**6], np.int32)),
        ("trustrec.json", {"settings": {"max_hops": 10**6}}),
        ("trustrec.json", {"model": "os.system"}),
        ("trustrec.json", {"users": {"type": "Int64", "ids": [1, 2], "names": None}}),
    ],
)
def test_contents_that_could_mislead_a_kernel_are_refused(content, name, change):
    with pytest.raises(ModelFileError, match=r"damaged|has not defined"):
        tr.load(with_member(content, name, change))


@pytest.mark.parametrize("name", MODELS)
def test_learned_arrays_are_checked(small, name):
    model = tr.create(name).fit(small)
    content = saved(model)
    assert saved(tr.load(io.BytesIO(content))) == content
    for array, shape in model.shapes.items():
        changes = [lambda a: a[None]]
        if model.learned[array].size and shape.indexes:
            changes.append(lambda a: a + 10**6)
        if shape.axes[0] in ("users", "items"):
            changes.append(lambda a: a[:-1])
        for change in changes:
            with pytest.raises(ModelFileError, match=array):
                tr.load(with_member(content, f"learned/{array}.npy", change))


def test_a_failed_save_leaves_the_old_file(small, tmp_path, monkeypatch):
    def fail_midway(file, *_, **__):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    (path := tmp_path / "model.trustrec").write_bytes(b"old")
    monkeypatch.setattr(np.lib.format, "write_array", fail_midway)
    with pytest.raises(tr.InputError, match="No space left"):
        tr.Bias().fit(small).save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
