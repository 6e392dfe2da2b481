import sys
from importlib import import_module

import pytest

from graphmem import GraphmemError


@pytest.mark.parametrize(
    ("adapter", "framework"),
    [("openai_agents", "agents"), ("pydantic_ai", "pydantic_ai"), ("autogen", "autogen_core")],
)
def test_a_missing_framework_is_named_with_its_install_command(adapter, framework, monkeypatch):
    module = f"graphmem.integrations.{adapter}"
    monkeypatch.delitem(sys.modules, module, raising=False)
    monkeypatch.setitem(sys.modules, framework, None)
    with pytest.raises(GraphmemError, match=rf"pip install '.\[{adapter.replace('_', '-')}\]'") as raised:
        import_module(module)
    assert isinstance(raised.value, ImportError)
