"""The HTTP API, on Django REST framework. Bodies are the same structs that the WebSocket API takes."""
