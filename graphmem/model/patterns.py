"""Users' regular expressions. They run on RE2, in linear time, so none can pin the CPU."""

from functools import lru_cache
from typing import Any

import re2

from graphmem.model.errors import InputError
from graphmem.model.text import encode, one_line


@lru_cache(maxsize=256)
def compile_pattern(pattern: str) -> Any:
    """A pattern to run over `encode`d text: RE2's own handling of text fails on half an emoji."""
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(encode(pattern), options)
    except re2.error as error:
        raise InputError(
            f"{one_line(pattern, 80)!r} is not a valid pattern: {one_line(error.args[0], 80)}. "
            "The syntax is RE2's, which has no look-around or back-references"
        ) from None
