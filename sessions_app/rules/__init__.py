"""What a session does, as pure functions.

`decide` turns an input into events; `fold` turns events into state and messages. Neither reads a clock,
draws a random number or touches a database: the past reaches them through `Records`.
"""
