"""Episode records: play them, write them, read them and verify them."""

from flightspec.conformance.records.play import record, record_actions
from flightspec.conformance.records.writing import append_record, write_records

__all__ = ["append_record", "record", "record_actions", "write_records"]
