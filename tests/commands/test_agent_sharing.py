from argparse import ArgumentParser

import pytest

from craft.commands import agent


def policy(*given):
    parser = ArgumentParser()
    agent.add_arguments(parser)
    return agent.policy_of(parser.parse_args([*given, "--backend", "demo"]))


@pytest.mark.parametrize(
    ("given", "in_own", "named"),
    [
        ([], False, ()),
        (["--shared"], True, ()),
        (["--shared", "ws_a"], False, ("ws_a",)),
        (["--shared", "ws_a", "--shared", "--shared", "ws_b"], True, ("ws_a", "ws_b")),
    ],
)
def test_a_runner_is_shared_only_where_its_options_say(given, in_own, named):
    assert (policy(*given).shared, policy(*given).shared_workspaces) == (in_own, named)


def test_a_workspaces_name_is_not_taken_for_its_id(capsys):
    with pytest.raises(SystemExit):
        policy("--shared", "Team")
    assert "starts with ws_" in capsys.readouterr().err
