"""Games as JSON Lines that a person can read and type. The format is in docs/records.md."""

from nimmt_env.records.lines import RecordError
from nimmt_env.records.parsing import Record, read_records
from nimmt_env.records.recording import Recorder, recording_to
from nimmt_env.records.transitions import Transition, read_transitions

__all__ = [
    "Record",
    "RecordError",
    "Recorder",
    "Transition",
    "read_records",
    "read_transitions",
    "recording_to",
]
