"""Which bucket, on which server, with which keys. No error here quotes a value that could be a secret."""

import os
import re
from typing import NamedTuple

from graphmem.model.errors import InputError, StoreError

_LOCATION = re.compile(
    r"s3://(?P<bucket>[a-zA-Z0-9][\w.-]*)(?P<prefix>(?:/(?!\.\.?(?:/|$))[\w.=-]+)*)/?", re.ASCII
)
_ENDPOINT = re.compile(
    r"https?://(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::(?P<port>\d{1,5}))?(?:/[\w.-]+)*", re.ASCII
)
_KEYS = {
    "access_key_id": "AWS_ACCESS_KEY_ID",
    "secret_access_key": "AWS_SECRET_ACCESS_KEY",
    "session_token": "AWS_SESSION_TOKEN",
}


class Bucket(NamedTuple):
    name: str
    prefix: str

    @classmethod
    def at(cls, location: str) -> "Bucket":
        if not (found := _LOCATION.fullmatch(location)):
            raise InputError(
                "blobs must be a folder or s3://bucket/prefix, with only letters, digits and . _ - = in "
                "those names. Keys and the server's address go in AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY "
                "and AWS_ENDPOINT_URL"
            )
        return cls(found["bucket"], found["prefix"])

    def __str__(self) -> str:
        return f"s3://{self.name}{self.prefix}"


def own_endpoint() -> str | None:
    """The server that this client names, or None for Amazon's."""
    given = _variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT").rstrip("/")
    found = _ENDPOINT.fullmatch(given)
    if given and (not found or int(found["port"] or 0) > 65_535):
        raise InputError("AWS_ENDPOINT_URL must look like https://host:port, with no user or password in it")
    return given or None


def client_settings(bucket: Bucket) -> dict[str, str]:
    """What obstore is configured with. Without keys it would ask the cloud's metadata service for some."""
    keys = {key: value for key, name in _KEYS.items() if (value := _variable(name))}
    if not {"access_key_id", "secret_access_key"} <= keys.keys() and _variable("GRAPHMEM_S3_ROLE") != "1":
        raise StoreError(
            f"large payloads are kept in {bucket}, and there are no keys for it. Set AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, or GRAPHMEM_S3_ROLE=1 to use this machine's cloud role"
        )
    region = _variable("AWS_REGION", "AWS_DEFAULT_REGION") or "us-east-1"
    if not re.fullmatch(r"[\w-]+", region, re.ASCII):
        raise InputError("AWS_REGION must be a name such as eu-west-1")
    for key, value in keys.items():
        if not (value.isascii() and value.isprintable()):
            raise InputError(f"{_KEYS[key]} holds a line break or another character that no key has")
    return keys | {
        "region": region,
        "aws_endpoint_url_s3": own_endpoint() or f"https://s3.{region}.amazonaws.com",
        "virtual_hosted_style_request": "false",
    }


def _variable(*names: str) -> str:
    return next((value for name in names if (value := os.environ.get(name, "").strip())), "")
