"""What stays connected: the WebSocket consumer, event streams, and the services behind them."""
