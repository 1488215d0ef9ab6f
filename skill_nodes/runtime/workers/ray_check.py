"""A program that prints the address of a Ray cluster, or why we cannot or may not use it.

Ray has no public way to ask a cluster anything before joining it as a job, which a head may already
report. So this file alone uses private parts of Ray, whose version is pinned.
"""

import os
import socket
import sys
import threading
from typing import Any, NoReturn
from urllib.parse import urlsplit

from ray._common.usage.usage_lib import get_cluster_metadata
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
from ray._private.services import canonicalize_bootstrap_address, get_node_to_connect_for_driver
from ray._private.utils import check_version_info, compute_version_info
from ray._raylet import GcsClient  # type: ignore[attr-defined]
from ray.exceptions import AuthenticationError

from skill_nodes.errors import InputError

_PATIENCE = 5.0
"""How long a head gets to answer, in s."""
_START_HEAD = "RAY_USAGE_STATS_REPORT_URL= ray start --head --disable-usage-stats"


def _no_cluster(address: str, why: object) -> InputError:
    return InputError(
        f"there is no Ray cluster at {address!r} ({why}); give the address that its head printed, "
        f"or start one with `ray get-auth-token --generate` and `{_START_HEAD}`"
    )


def _reached(address: str) -> str:
    """HOST:PORT, where something listens."""
    try:
        if address == "auto":
            address = canonicalize_bootstrap_address(address)
        head = urlsplit(f"//{address}")
        if head.hostname is None or head.port is None or head.path:
            raise ValueError("expected HOST:PORT or auto")
        socket.create_connection((head.hostname, head.port), _PATIENCE).close()
    except (OSError, ValueError) as error:
        raise _no_cluster(address, str(error).partition(". ")[0]) from error
    return address


def _ask_head(address: str) -> tuple[GcsClient, dict[str, Any]]:
    """A client of the head, and the cluster's metadata."""
    silent = _no_cluster(address, "what listens there does not answer as a Ray head does")
    giving_up = threading.Timer(_PATIENCE, _finish, [silent])
    giving_up.start()
    try:
        ensure_token_if_auth_enabled(create_token_if_missing=False)  # Or the client aborts.
        head = GcsClient(address=address)
        metadata = get_cluster_metadata(head)
    except AuthenticationError as error:
        raise InputError(
            f"the Ray cluster at {address} and this machine have no token in common; copy "
            "~/.ray/auth_token from its head to the same place here, or, if it was started with "
            "RAY_AUTH_MODE=disabled, set that here too"
        ) from error
    except Exception as error:
        raise silent from error
    finally:
        giving_up.cancel()
    if metadata is None:
        raise silent
    return head, metadata


def _require_usable(address: str) -> None:
    head, metadata = _ask_head(address)
    try:
        check_version_info(metadata, "")
    except RuntimeError as error:
        ray_version, python_version = compute_version_info()
        raise InputError(
            f"the Ray cluster at {address} runs Ray {metadata['ray_version']} on Python "
            f"{metadata['python_version']}, but this is Ray {ray_version} on Python "
            f"{python_version}; install the same two versions, to the last digit, on every machine"
        ) from error
    # A head notes its commit only for its usage reports.
    if "git_commit" in metadata and os.environ.get("RAY_USAGE_STATS_ENABLED") != "1":
        raise InputError(
            f"the head of the Ray cluster at {address} reports usage to Ray's makers, and would "
            f"count this job; start it again with `{_START_HEAD}`, or agree to that by setting "
            "RAY_USAGE_STATS_ENABLED=1 here"
        )
    try:
        get_node_to_connect_for_driver(head, timeout_seconds=2)
    except RuntimeError as error:
        raise InputError(
            f"this machine is no node of the Ray cluster at {address}, and Ray needs it to be one; "
            f"run `ray start --address={address}` here, with `--num-cpus=0` to get no workers"
        ) from error


def _finish(verdict: str | InputError) -> NoReturn:
    """At once, although Ray's client may still be retrying."""
    print(verdict, flush=True)
    os._exit(isinstance(verdict, InputError))


if __name__ == "__main__":
    try:
        found = _reached(sys.argv[1])
        _require_usable(found)
    except InputError as refusal:
        _finish(refusal)
    _finish(found)
