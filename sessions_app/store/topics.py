"""The hub's wake-ups. Those about a workspace or a connection carry a session id as their key."""

ACCESS = "access"
RUNNERS = "runners"


def workspace(workspace_id: str) -> str:
    return f"workspace:{workspace_id}"


def work(connection: str) -> str:
    return f"work:{connection}"


def title(connection: str) -> str:
    return f"title:{connection}"
