"""Outgoing webhooks: subscribers of a whole workspace, whose cursors the server keeps for them."""
