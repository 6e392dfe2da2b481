"""Made-up secrets, written in parts so that no scanner takes them for a leak, and a search for them."""

import zstandard

KEY = "sk-" + "proj-Zq7" * 4
PASSWORD = "hunter2" + "Zq7"
OWN = "EMP-204817"
OWN_PATTERN = r"EMP-\d{6}"
SECRET_TEXT = f"Use {KEY}\nDB_PASSWORD={PASSWORD}\nfor {OWN} today"
REDACTED_TEXT = "Use [redacted]\nDB_PASSWORD=[redacted]\nfor [redacted] today"


def leaks(data):
    data = data if isinstance(data, bytes) else repr(data).encode()
    return [secret for secret in (KEY, PASSWORD, OWN) if secret.lower().encode() in data.lower()]


def leaky_files(folder):
    """Payloads are compressed, so each frame in a file is unpacked too."""
    found = []
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        _, *frames = (data := path.read_bytes()).split(zstandard.FRAME_HEADER)
        if leaks(data) or any(leaks(_unpacked(frame)) for frame in frames):
            found.append(path)
    return found


def _unpacked(frame):
    try:
        return zstandard.ZstdDecompressor().decompressobj().decompress(zstandard.FRAME_HEADER + frame)
    except zstandard.ZstdError:
        return b""
