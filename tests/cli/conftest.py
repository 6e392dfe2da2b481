import json

import pytest
from click.testing import CliRunner

from graphmem.cli.app import app


class Cli:
    def __init__(self, store, namespace):
        self.options = ["--store", store, "--namespace", namespace]

    def __call__(self, *arguments, code=0, input=None):
        result = CliRunner().invoke(
            app,
            [*self.options, *map(str, arguments)],
            input=input,
            catch_exceptions=False,
            env={"COLUMNS": "100"},
        )
        assert result.exit_code == code, result.output
        return result

    def json(self, *arguments, **settings):
        return json.loads(self(*arguments, "--json", **settings).stdout)


@pytest.fixture
def cli(tmp_path, namespace):
    """The command line on the store of the `embedded` fixture, which need not exist."""
    return Cli(str(tmp_path / "embedded"), namespace)


@pytest.fixture
def any_cli(store, namespace):
    return Cli(store, namespace)


@pytest.fixture(scope="session")
def told(tmp_path_factory):
    """The command line on a store that holds the demo's story. Tests only read it."""
    cli = Cli(str(tmp_path_factory.mktemp("told")), "default")
    cli("demo")
    return cli
