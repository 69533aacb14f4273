"""Emulators of GCS and S3 on loopback. Inside each, the clients can reach nothing else."""

import os
import socket
from contextlib import contextmanager
from unittest.mock import patch

import fsspec.config
import requests

BUCKET = "tidegate-tests"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def gcs_emulator():
    """Yields the emulator's address. It has BUCKET, and processes started inside find it too."""
    from gcp_storage_emulator.server import create_server

    port = free_port()
    address = f"http://127.0.0.1:{port}"
    env = {"STORAGE_EMULATOR_HOST": address, "NO_GCE_CHECK": "true", "FSSPEC_GCS_TOKEN": "anon"}
    with (
        create_server("127.0.0.1", port, in_memory=True, default_bucket=BUCKET),
        patch.dict(os.environ, env),
        patch.dict(fsspec.config.conf, gcs={"token": "anon", "endpoint_url": address}),
    ):
        yield address


@contextmanager
def s3_emulator():
    """Yields the emulator's address. It has BUCKET, and processes started inside find it too."""
    port = free_port()
    address = f"http://127.0.0.1:{port}"
    env = {
        "AWS_ENDPOINT_URL": address,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    others = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    with patch.dict(os.environ, others | env, clear=True), patch.dict(fsspec.config.conf, s3={"endpoint_url": address}):
        from moto.server import ThreadedMotoServer

        server = ThreadedMotoServer("127.0.0.1", port, verbose=False)
        server.start()
        try:
            requests.put(f"{address}/{BUCKET}", timeout=60).raise_for_status()
            yield address
        finally:
            server.stop()
