"""The goal that a list shows for each tranche."""


def test_goals_as_people_write_them(served):
    heads = (
        "Non-goal: no\n**Goal:** ship it",
        "Goal:\nship it",
        "Goal: ship\nit\nRepos: none",
        "[![CI](a)](b)\n\nship it",
    )
    for number, head in enumerate(heads):
        served.write(f"# t\n{head}\n", f"t{number}")
    assert [it["goal"] for it in served.json("list")] == ["ship it"] * 4
