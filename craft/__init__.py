"""The project: settings, the command line and the server, with the client and the agents beside them."""
