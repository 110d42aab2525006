"""From the log to subscribers.

A subscriber is a position in a stream: the last `seq` that it has, and how much of each draft. Every commit
raises the stream's revision and is broadcast as an update from one position to the next. Whoever stands
where an update starts may apply it; anyone else reads from the database. So a broadcast only saves time,
and losing, repeating or reordering one changes nothing that a subscriber sees.
"""
