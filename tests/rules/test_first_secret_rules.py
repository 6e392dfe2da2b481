"""What the first release logged with redaction on is known again, though the rules have changed."""

from contextlib import contextmanager
from unittest.mock import patch

import pytest

from graphmem.rules.redaction import Redactor
from tests.formats.histories import save
from tests.formats.samples import samples
from tests.support.secrets import KEY

# Each text, and what release 3d9893f stored for it.
STORED = {
    f"{KEY} and mysql -u me -pZq7x9Kp2": "[redacted] and mysql -u me -pZq7x9Kp2",
    "let token: Base64UrlToken": "let token: [redacted]",
    "sshpass -p Zq7x9Kp2 ssh h": "sshpass -p Zq7x9Kp2 ssh h",
}


@contextmanager
def first_release():
    today = Redactor.payload

    def payload(self, payload):
        return self.first_payload(payload) if type(self) is Redactor and self else today(self, payload)

    with patch.object(Redactor, "payload", payload):
        yield


@pytest.mark.parametrize(("text", "stored"), STORED.items())
def test_the_first_rules_are_frozen(text, stored):
    assert Redactor().first_payload(text) == stored != Redactor().text(text)


@pytest.mark.parametrize("format", samples(""))
def test_a_file_that_the_first_release_imported_adds_nothing(embedded, tmp_path, format):
    for at, text in enumerate(STORED):
        memory, path = embedded.namespace(f"n{at}"), save(tmp_path / "f", samples(text)[format])
        memory.configure(redact=True)
        with first_release():
            assert memory.import_file(path).added
        assert memory.import_file(path).added == 0


def test_a_list_that_the_first_release_compacted_goes_on(embedded):
    embedded.configure(redact=True)
    messages = [{"role": "user", "content": text} for text in STORED]
    with first_release():
        embedded.session("s").compact(messages, 10_000)
    embedded.namespace(embedded.name).session("s").compact(
        [*messages, {"role": "user", "content": "on"}], 10_000
    )
    assert [embedded.read(event.id) for event in embedded.events(session="s")] == [*STORED.values(), "on"]
