"""This server's sessions, offered to an editor as an Agent Client Protocol agent."""
