"""Requests to an S3 server. Keys, region and endpoint come from where AWS's own tools find them."""

import errno
import os
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import botocore.session
from botocore import UNSIGNED
from botocore.config import Config
from botocore.exceptions import (
    BotoCoreError,
    ClientError,
    IncompleteReadError,
    ReadTimeoutError,
    ResponseStreamingError,
)

from histnet_dask.errors import HistnetError
from histnet_dask.filesystems.base import AT_ONCE

_DOWNLOAD_ATTEMPTS = 5
_ERRNOS = {
    401: errno.EACCES,
    403: errno.EACCES,
    404: errno.ENOENT,
    409: errno.EEXIST,
    412: errno.EEXIST,
    416: errno.ERANGE,
    501: errno.ENOSYS,
    507: errno.ENOSPC,
}
_KEYS = "the keys, in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or in ~/.aws"

_connecting = threading.Lock()

Answer = TypeVar("Answer")


def _status(error: ClientError) -> int:
    return int(error.response["ResponseMetadata"].get("HTTPStatusCode", 0))


def _new_client(session: Any, signed: bool) -> Any:
    config = Config(
        max_pool_connections=4 * AT_ONCE,
        connect_timeout=10,
        retries={"mode": "standard"},
        signature_version=None if signed else UNSIGNED,
        # Many providers reject the CRC trailers that botocore adds by default. Uploads carry an MD5 instead.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    return session.create_client("s3", config=config)


class _Connection:
    """Without keys, requests go unsigned. The machine's role is looked for only once the server refuses one, since
    asking for it takes seconds on a machine that has none."""

    def __init__(self) -> None:
        session = botocore.session.Session()
        session.get_component("credential_provider").remove("iam-role")
        self.has_keys = session.get_credentials() is not None
        self._client = _new_client(session, self.has_keys)
        self._may_have_role = not self.has_keys
        self._turn = threading.Lock()

    def _look_for_role(self) -> None:
        with self._turn:
            if self._may_have_role:
                session = botocore.session.Session()
                if session.get_credentials() is not None:
                    self._client = _new_client(session, signed=True)
                    self.has_keys = True
                self._may_have_role = False

    def ask(self, question: Callable[[Any], Answer]) -> Answer:
        client = self._client
        try:
            return question(client)
        except ClientError as error:
            if _ERRNOS.get(_status(error)) == errno.EACCES:
                self._look_for_role()
            if self._client is client:
                raise
        return question(self._client)


@cache
def _connection(process: int, settings: tuple[tuple[str, str], ...]) -> _Connection:
    """One for each process, and for each state of the environment that it was made from."""
    return _Connection()


def _current_connection() -> _Connection:
    with _connecting:
        return _connection(os.getpid(), tuple(each for each in os.environ.items() if each[0].startswith("AWS_")))


def has_keys() -> bool:
    """Whether the requests so far were signed."""
    return _current_connection().has_keys


def _ask_until_whole(connection: _Connection, question: Callable[[Any], Answer]) -> Answer:
    """botocore repeats a failed request, but not one whose answer breaks off."""
    for _ in range(_DOWNLOAD_ATTEMPTS - 1):
        try:
            return connection.ask(question)
        except (IncompleteReadError, ReadTimeoutError, ResponseStreamingError):
            continue
    return connection.ask(question)


def ask(url: str, bucket: str, question: Callable[[Any], Answer]) -> Answer:
    """Calls `question` with a client. A refusal is an OSError that names `url`; a failed condition, FileExistsError."""
    try:
        connection = _current_connection()
        return _ask_until_whole(connection, question)
    except ClientError as error:
        fault = error.response["Error"]
        if fault.get("Code") == "NoSuchBucket":
            raise HistnetError(f"{url}: there is no bucket {bucket!r}. Make it, or check its name.") from None
        number = _ERRNOS.get(_status(error), errno.EIO)
        reason = f"{fault.get('Message') or 'Refused'} ({fault.get('Code')})"
        if number == errno.EACCES and not connection.has_keys:
            reason += f". Only a public bucket can be read without {_KEYS}"
        raise OSError(number, reason, url) from None
    except (IncompleteReadError, ResponseStreamingError):
        raise HistnetError(
            f"The download of {url} broke off {_DOWNLOAD_ATTEMPTS} times. Check the network, and run this again."
        ) from None
    except (BotoCoreError, ValueError) as error:
        raise HistnetError(f"{url} cannot be reached: {error}. Check AWS_ENDPOINT_URL and {_KEYS}.") from None
