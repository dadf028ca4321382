"""A corrupt or unwritable cache only causes a compile."""

import errno

import numba
import pytest
from numba.core.caching import IndexDataCacheFile, _CacheLocator

from core.jit import compiler
from core.jit.compiler import compile_kernel, on_compile

MAGIC_NUMBER = 0x1122334455667788


def xor_magic_number(number):
    return number ^ MAGIC_NUMBER


@pytest.fixture
def run_as_new_process(empty_cache, monkeypatch):
    """Return a function that runs a kernel as a new process would. Its result is (value, whether it compiled)."""

    def run_kernel():
        monkeypatch.setattr(compiler, "_compiled_kernels", {})
        compile_events = []
        token = on_compile.set(lambda _: compile_events.append(True))
        try:
            return compile_kernel(xor_magic_number, 0)(0), bool(compile_events)
        finally:
            on_compile.reset(token)

    return run_kernel


CORRUPTIONS = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: bytes(len(content)),
    "altered": lambda content: content.replace(MAGIC_NUMBER.to_bytes(8, "little"), bytes(8)).replace(b".nbc", b".nbx"),
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_disk_cache_replaces_a_corrupt_file(run_as_new_process, tmp_path, capfd, suffix, corruption):
    assert run_as_new_process() == (MAGIC_NUMBER, True)
    [file] = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(CORRUPTIONS[corruption](file.read_bytes()))
    assert [run_as_new_process(), run_as_new_process()] == [(MAGIC_NUMBER, True), (MAGIC_NUMBER, False)]
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("owner", "method", "error_number"),
    [(IndexDataCacheFile, "_save_data", errno.ENOSPC), (_CacheLocator, "ensure_cache_path", errno.EROFS)],
)
def test_disk_cache_ignores_a_failed_write(run_as_new_process, monkeypatch, owner, method, error_number):
    def raise_os_error(*arguments):
        raise OSError(error_number, "injected")

    with monkeypatch.context() as patch:
        patch.setattr(owner, method, raise_os_error)
        assert [run_as_new_process(), run_as_new_process()] == [(MAGIC_NUMBER, True)] * 2
    assert [run_as_new_process(), run_as_new_process()] == [(MAGIC_NUMBER, True), (MAGIC_NUMBER, False)]


def test_compile_kernel_returns_the_function_when_jit_is_disabled(run_as_new_process, monkeypatch):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    assert run_as_new_process() == (MAGIC_NUMBER, False)
    assert compile_kernel(xor_magic_number, 0) is xor_magic_number
