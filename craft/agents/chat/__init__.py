"""A plain model with no tools, over the Anthropic Messages API or an OpenAI-compatible one."""

from craft.agents.chat.backend import ChatBackend

BACKEND = ChatBackend
