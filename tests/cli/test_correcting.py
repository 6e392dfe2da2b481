from graphmem import State


def test_a_user_corrects_and_retires_states(cli, embedded):
    embedded.session("chat").update(
        add=[
            State(id="home", type="attribute", summary="Lives in Oslo"),
            State(id="visit", type="goal", summary="Visit them", derived_from=["home"]),
        ]
    )
    moved = cli.json("correct", "home", "Lives in Bergen", "--valid-from", "2024-05-01")
    assert (moved["id"], moved["origin"]) == ("home@2", "user")
    past = cli.json("states", "--type", "attribute", "--valid-at", "2024-01-01")
    assert [state["summary"] for state in past] == ["Lives in Oslo"]
    assert cli.json("correct", "visit", "--done")["done"]

    cli("retire", "home")
    assert [state["id"] for state in cli.json("states")] == ["visit@2"]
    cli("retire", "home", code=2)
    cli("correct", "visit", code=2)
