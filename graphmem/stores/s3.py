"""Blobs in S3-compatible storage, laid out as in a folder. Nothing is loaded or sent until one is needed."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from graphmem.model.errors import StoreError, lacks_extra
from graphmem.model.text import fingerprint
from graphmem.stores.s3_settings import Bucket, client_settings, own_endpoint

if TYPE_CHECKING:
    from obstore.store import S3Store

_CONTACT = timedelta(seconds=4)
_TRANSFER = timedelta(seconds=120)
_CODE = re.compile(r"<Code>([A-Za-z]{1,40})</Code>")
_STATUS = re.compile(r"status code: (\d{3})")
_CHECK_KEYS = "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and that they may list, get, put and delete"
_ADVICE = {
    "301": "check AWS_REGION",
    "400": "check AWS_REGION, and AWS_SESSION_TOKEN if it is set",
    "401": _CHECK_KEYS,
    "403": _CHECK_KEYS,
    "404": "check the bucket's name, and create it if it is new",
}


class S3Blobs:
    def __init__(self, bucket: Bucket, store_id: str, *, first_endpoint: str | None = None) -> None:
        """`first_endpoint` is the server that the store was made on, unless that was Amazon's."""
        self._bucket = bucket
        self._store_id = store_id
        self._first_endpoint = first_endpoint

    def create(self) -> None:
        """Leave the object by which later clients know that they have found the right bucket."""
        quick, client = self._connect(_CONTACT), self._connect(_TRANSFER)
        with self._errors("start a store"):
            # Some servers would make a misspelt bucket on the first write.
            next(iter(quick.list(chunk_size=1)), None)
            client.put("README", b"The large payloads of a graphmem store. Its database points to them.\n")

    def put(self, namespace: str, digest: str, packed: bytes) -> None:
        client = self._client
        with self._errors(f"write blob {digest}"):
            # The parts of an unfinished upload would be out of the reach of `delete`.
            client.put(_key(namespace, digest), packed, use_multipart=False)

    def get(self, namespace: str, digest: str) -> bytes:
        client = self._client
        with self._errors(f"read blob {digest}"):
            return client.get(_key(namespace, digest)).bytes().to_bytes()

    def digests(self, namespace: str) -> list[str]:
        client = self._client
        with self._errors("list the blobs"):
            pages = client.list(f"blobs/{fingerprint(namespace)}", chunk_size=1_000)
            paths = [PurePosixPath(each["path"]) for page in pages for each in page]
        return [path.stem for path in paths if path.suffix == ".zst"]

    def delete(self, namespace: str, digests: Sequence[str]) -> None:
        if digests:
            client = self._client
            with self._errors("delete blobs"):
                client.delete([_key(namespace, digest) for digest in digests])

    @cached_property
    def _client(self) -> "S3Store":
        if self._first_endpoint and not own_endpoint():
            # Keys go only to a server that this client names, and never to Amazon's by mistake.
            raise StoreError(
                f"large payloads are kept in {self._bucket} at {self._first_endpoint}; "
                "set AWS_ENDPOINT_URL to that server's address"
            )
        client = self._connect(_CONTACT)
        with self._errors("find the blobs"):
            found = next(iter(client.list(chunk_size=1)), None)
        if not found:
            raise StoreError(
                f"{self._bucket} has nothing under {self._store_id}/, so this memory's large payloads are "
                "elsewhere. Check AWS_ENDPOINT_URL, and unset GRAPHMEM_BLOBS to use the recorded place"
            )
        return self._connect(_TRANSFER)

    def _connect(self, timeout: timedelta) -> "S3Store":
        settings: Any = client_settings(self._bucket)
        try:
            from obstore.store import S3Store
        except ModuleNotFoundError:
            raise StoreError(lacks_extra(str(self._bucket), "s3")) from None
        with self._errors("make a client for the blobs"):
            return S3Store(
                self._bucket.name,
                prefix=f"{self._bucket.prefix}/{self._store_id}",
                config=settings,
                client_options={
                    "allow_http": settings["aws_endpoint_url_s3"].startswith("http://"),
                    "connect_timeout": _CONTACT,
                    "timeout": timeout,
                },
                retry_config={"max_retries": 4, "retry_timeout": min(timeout, 4 * _CONTACT)},
            )

    @contextmanager
    def _errors(self, action: str) -> Iterator[None]:
        from obstore.exceptions import BaseError

        try:
            yield
        except (BaseError, OSError) as error:
            server = f" at {endpoint}" if (endpoint := own_endpoint()) else ""
            raise StoreError(f"cannot {action} in {self._bucket}{server}: {_cause(error)}") from None


def _cause(error: Exception) -> str:
    """In our own words: a server's refusal may quote the request's keys."""
    text = str(error)
    status, code = _STATUS.search(text), _CODE.search(text)
    if code and code[1] == "NoSuchKey":
        return "it is missing. Restore it from a backup"
    if status:
        answer = f"{status[1]} {code[1]}" if code else status[1]
        return f"the server answered {answer}; {_ADVICE.get(status[1], 'try again, or see its log')}"
    if "redirect" in text:
        return f"the server sent a redirect; {_ADVICE['301']}"
    if "certificate" in text.lower():
        return "the server's TLS certificate is not trusted; add its authority to the system's"
    return (
        "no S3 server answered; check AWS_ENDPOINT_URL and the other AWS_ variables, and that it is running"
    )


def _key(namespace: str, digest: str) -> str:
    return f"blobs/{fingerprint(namespace)}/{digest}.zst"
