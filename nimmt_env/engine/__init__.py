"""The rules of the game, on arrays of tables. Start reading at `classic.py`."""
