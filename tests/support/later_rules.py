"""Built-in rules as a later graphmem might have them."""

from graphmem.log import analysis, batch
from graphmem.rules import derivation, identifiers, mentions, requests, terms, tool_rules


def change_rules(patch, *, raise_version=True):
    """Other identifiers, tool rules, paths, terms, previews and gists. Keys of other tools still agree."""
    if raise_version:
        patch.setattr(derivation, "VERSION", derivation.VERSION + 1)

    def other_identifiers(text, patterns=()):
        found = [name for name in identifiers.identifiers(text, patterns) if not name.endswith(("1", "1x"))]
        return [*dict.fromkeys([*found, *(word for word in ("costs", "see") if word in text)])]

    for module in (analysis, mentions):
        patch.setattr(module, "identifiers", other_identifiers)

    built_in, path_in, preview, gist = (
        tool_rules._built_in,
        tool_rules.shell.path_in,
        analysis.preview_of,
        requests._gist,
    )
    added = {
        "get_terms": {"reads": ["hotel"], "named_by": []},
        "get": {"named_by": [], "changes": ["path"], "reads": ["path"], "errors_are_results": True},
    }
    rules = {tool: [tool_rules.ToolRule(tool=tool, **rule)] for tool, rule in added.items()}
    patch.setattr(tool_rules, "_built_in", lambda tool: rules.get(tool) or built_in(tool))
    patch.setattr(tool_rules.shell, "path_in", lambda folder, name: path_in(folder, name).upper())
    for module in (analysis, batch):
        patch.setattr(module, "preview_of", lambda payload: preview(payload).replace(" ", "  "))
    patch.setattr(requests, "_gist", lambda event: gist(event).title())

    analyzer = terms._Analyzer()
    analyzer._stem = lambda word: f"{word.casefold()[:5]}q"
    patch.setattr(terms, "_ANALYZER", analyzer)
