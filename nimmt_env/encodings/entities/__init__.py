"""The "entities" observation: cards, rows, seats and the table, for every variant and board."""
