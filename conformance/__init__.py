"""Everything that judges an implementation, a record, a change or a class."""
