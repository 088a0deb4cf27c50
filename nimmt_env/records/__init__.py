"""Games as JSON Lines that a person can read and type. The format is in docs/records.md."""
