"""The runner, which takes a connection's turns, and the backends that it drives."""
