"""A file that is not whole, not ours or not truthful gets a clear error, in little memory."""

import hashlib
import json
import os
import pickle
import tracemalloc

import pytest

from linreg import LinregError, lm, load
from linreg.storage.container import MAGIC, PREAMBLE
from tests.storage import saved

DATA = saved.table()


@pytest.fixture
def path(tmp_path):
    saved.FITS["lm"](DATA).save(path := tmp_path / "fit.linreg")
    return path


def parts(path):
    content = path.read_bytes()
    end = PREAMBLE.size + PREAMBLE.unpack_from(content)[2]
    return json.loads(content[PREAMBLE.size : end]), content[end:-32]


def rewrite(path, header, arrays, version=1):
    """With a checksum that holds."""
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    content = PREAMBLE.pack(MAGIC, version, len(text), len(arrays)) + text + arrays
    path.write_bytes(content + hashlib.sha256(content).digest())


def refused(path, words):
    tracemalloc.start()
    try:
        with pytest.raises(LinregError, match=words):
            load(path)
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()


def test_truncated(path):
    content = path.read_bytes()
    for size in (3, 8, 31, 32, 500, len(content) - 33, len(content) - 1):
        path.write_bytes(content[:size])
        refused(path, "truncated")


def test_a_changed_bit(path):
    content = path.read_bytes()
    for place in (40, len(content) - 100, len(content) - 1):
        path.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        refused(path, "checksum")


@pytest.mark.parametrize("content", [b"", b"y,x\n1,2\n", pickle.dumps({"a": 1})])
def test_foreign(path, content):
    path.write_bytes(content)
    refused(path, "not a linreg file")


def test_later_version(path):
    rewrite(path, *parts(path), version=2)
    refused(path, "version 2.*Upgrade")


def test_sizes_that_lie(path):
    header, arrays = parts(path)
    path.write_bytes(PREAMBLE.pack(MAGIC, 1, 2**60, 2**60) + bytes(100))
    refused(path, "sizes are wrong")
    for shape in ([10**6, 10**6], [-1], [2.0], [0, 0, 0]):
        rewrite(path, header | {"arrays": [{"shape": shape, "order": "C"}]}, arrays)
        refused(path, "damaged")
    header["fit"]["triangle"] = header["fit"]["inverse"]
    rewrite(path, header, arrays)
    refused(path, "size of triangle")
    rewrite(path, b"[" * 100_000, b"")
    refused(path, "damaged")


def test_a_formula_can_call_only_what_any_formula_can(tmp_path):
    lm("y ~ abs(x)", DATA).save(path := tmp_path / "fit.linreg")
    header, arrays = parts(path)
    for name in ("print", "np.load", "refused"):
        rewrite(path, json.dumps(header).replace("abs(", f"{name}(").encode(), arrays)
        refused(path, f"cannot call {name}")


def fields_in(item):
    if isinstance(item, dict | list):
        for key in list(item) if isinstance(item, dict) else range(min(len(item), 2)):
            yield item, key
            yield from fields_in(item[key])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name",
    ["clustered", "glm_nb", "lasso", "aov_strata", "pcr", "levels", "transforms", "chosen_columns"],
)
def test_any_wrong_field_is_refused_or_harmless_to_load(name, tmp_path):
    saved.FITS[name](DATA).save(path := tmp_path / "fit.linreg")
    header, arrays = parts(path)
    n_refused = 0
    for holder, key in list(fields_in(header["fit"])):
        right = holder[key]
        for holder[key] in (10**12, [{"array": 0}], "?", {}):
            rewrite(path, header, arrays)
            try:
                load(path)
            except LinregError:
                n_refused += 1
        holder[key] = right
    assert n_refused > 100


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def fail(descriptor):
        raise OSError("No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        lm("y ~ z", DATA).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_private_file_stays_private(path):
    path.chmod(0o600)
    mode = path.stat().st_mode
    lm("y ~ z", DATA).save(path)
    assert path.stat().st_mode == mode


def test_a_read_only_file_is_not_replaced(path):
    path.chmod(0o444)
    before = path.read_bytes()
    with pytest.raises(LinregError, match="read-only"):
        lm("y ~ z", DATA).save(path)
    assert path.read_bytes() == before


@pytest.mark.skipif(not hasattr(os, "chown"), reason="files have no groups here")
def test_a_file_keeps_its_group(path):
    groups = {4321} if os.geteuid() == 0 else {*os.getgroups()} - {path.stat().st_gid}
    if not groups:
        pytest.skip("this user is in one group")
    os.chown(path, -1, group := groups.pop())
    lm("y ~ z", DATA).save(path)
    assert path.stat().st_gid == group


@pytest.mark.parametrize("bug", [KeyError, TypeError, ValueError, AttributeError])
def test_a_bug_is_not_blamed_on_the_file(path, monkeypatch, bug):
    def fail(*arguments):
        raise bug("ours")

    monkeypatch.setattr("linreg.storage.files.read_model", fail)
    with pytest.raises(bug, match="ours") as caught:
        load(path)
    assert caught.type is bug


def test_bad_paths(tmp_path):
    fit = lm("y ~ z", DATA)
    for path, words in ((tmp_path, "not a file"), (tmp_path / "a/b", "no folder"), (3, "name")):
        with pytest.raises(LinregError, match=words):
            fit.save(path)
    with pytest.raises(FileNotFoundError):
        load(tmp_path / "absent")
