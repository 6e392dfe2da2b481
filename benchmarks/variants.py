"""The whole memory and its ablations, after FlowState and PRO-LONG. Each is the tools that the model has."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Variant:
    tools: tuple[str, ...]

    @property
    def isu(self) -> bool:
        return "memory_update" in self.tools

    @property
    def psa(self) -> bool:
        return "memory_disclose" in self.tools


_VERBS = {
    "graphmem": "update disclose search grep trace python",
    "graphmem_no_isu": "disclose search grep trace python",
    "graphmem_no_psa": "update search grep trace python",
    "graphmem_read": "disclose",
    "graphmem_grep": "disclose grep",
    "graphmem_python": "disclose grep python",
}
VARIANTS = {
    name: Variant(tuple(f"memory_{verb}" for verb in verbs.split())) for name, verbs in _VERBS.items()
}
