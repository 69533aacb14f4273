"""Runs functions in processes of their own, forked from one that has imported the libraries and has used none."""

import ctypes
import multiprocessing
import os
import traceback
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

import tests.commands  # noqa: F401  (says what the fork server imports)

LIBRARIES = (
    "tests.survival.weather",
    "tidegate.audit",
    "tidegate.gx_duckdb",
    "tidegate.ingest.load",
    "dbt.adapters.duckdb",
    "dlt.destinations.impl.duckdb.duck",
)
NEW_USER_SPACE, NEW_MOUNT_SPACE = 0x10000000, 0x00020000
PATIENCE = 300
_libc = ctypes.CDLL(None, use_errno=True)


def start_server():
    """Functions submitted to it may start a `Fork`."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"), initializer=_import_libraries)


def _import_libraries():
    for name in LIBRARIES:
        import_module(name)


class Fork:
    def __init__(self, function, *arguments):
        context = multiprocessing.get_context("fork")
        self.answers, answer = context.Pipe(duplex=False)
        self.process = context.Process(target=_answer, args=(answer, function, arguments))
        self.process.start()
        answer.close()

    def result(self):
        try:
            assert self.answers.poll(PATIENCE), "the process hangs"
            failure, value = self.answers.recv()
        finally:
            self.kill()
        assert not failure, failure
        return value

    def kill(self):
        self.process.kill()
        self.process.join()


def _answer(answer, function, arguments):
    try:
        answer.send((None, function(*arguments)))
    except BaseException:
        answer.send((traceback.format_exc(), None))


def at_once(*calls):
    """Each call, as (function, *arguments), in its own process. Returns their results."""
    forks = [Fork(*call) for call in calls]
    try:
        return [fork.result() for fork in forks]
    finally:
        for fork in forks:
            fork.kill()


def obey_permissions():
    """Root ignores a file's permissions, but not from a user namespace of its own."""
    if os.geteuid() == 0:
        _checked(_libc.unshare(NEW_USER_SPACE))


def mount_small_disk(folder, megabytes):
    """A tmpfs that only this process sees, and that ends with it. It needs Linux, and no privilege."""
    user, group = os.geteuid(), os.getegid()
    _checked(_libc.unshare(NEW_USER_SPACE | NEW_MOUNT_SPACE))
    for name, text in {"setgroups": "deny", "uid_map": f"0 {user} 1", "gid_map": f"0 {group} 1"}.items():
        Path("/proc/self", name).write_text(text)
    _checked(_libc.mount(b"tmpfs", bytes(folder), b"tmpfs", 0, f"size={megabytes}m".encode()))


def _checked(status):
    if status:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
