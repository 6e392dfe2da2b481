import pytest


def test_indexing_without_an_embedder_says_how_to_name_one(cli, embedded):
    assert "--embedder" in cli("index", code=2).stderr


@pytest.mark.model
def test_what_was_indexed_is_found_by_meaning(cli, embedded):
    pytest.importorskip("sentence_transformers", reason="install the semantic extra")
    for text in ("My sister is allergic to peanuts.", "The build broke."):
        embedded.session(text).message("user", text)
    model = ["--embedder", "sentence-transformers/all-MiniLM-L6-v2"]
    assert "2 new texts from 2 events" in cli(*model, "index").stdout
    assert cli.json(*model, "search", "dangerous food")[0]["id"] == "e1"
    assert "all-MiniLM-L6-v2" in cli("search", "build").stderr
    assert "--rebuild" in cli("--embedder", "intfloat/e5-small-v2", "index", code=2).stderr
