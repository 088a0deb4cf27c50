"""Playing: what a seat knows, tables to step, moves, events, agents and their driver."""
