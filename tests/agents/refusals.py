import subprocess

from tests.support.programs import cleared_environment, craft_command


def refusal_to_start(server, home, *arguments, **variables):
    """The one line with which `craft agent` gives up."""
    environment = cleared_environment(home, CRAFT_URL=server.url, CRAFT_TOKEN="made-up", **variables)
    command = [*craft_command(), "agent", *arguments]
    ended = subprocess.run(command, env=environment, cwd=home, capture_output=True, text=True)
    [line] = ended.stderr.splitlines()
    assert ended.returncode == 1
    return line
