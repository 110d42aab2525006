"""Pi, the coding agent, driven in its RPC mode."""

from craft.agents.pi.backend import PiBackend

BACKEND = PiBackend
