"""Any agent that speaks the Agent Client Protocol on its standard streams."""

from craft.agents.acp.backend import AcpBackend

BACKEND = AcpBackend
