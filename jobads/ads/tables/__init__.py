"""Tables: one module for each format, registered in `formats.TABLE_READERS`."""
