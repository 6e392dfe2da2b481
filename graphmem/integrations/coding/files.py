"""A user's settings file, which is written back as it was saved: its BOM, line ends, mode and link."""

import codecs
from pathlib import Path

from graphmem.stores.blobs import write_durably


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        data = path.read_bytes() if path.exists() else b""
        self._encoding = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8"
        text = data.decode(self._encoding)
        self._newline = "\r\n" if 0 < text.count("\n") == text.count("\r\n") else "\n"
        self.text = text.replace(self._newline, "\n")

    def write(self, text: str) -> None:
        """A file that is left with nothing in it is removed."""
        path = self._path
        if not text and not path.is_symlink():
            path.unlink()
            return
        path = path.resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        mode = path.stat().st_mode
        write_durably(path, text.replace("\n", self._newline).encode(self._encoding))
        path.chmod(mode)
