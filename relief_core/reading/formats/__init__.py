"""One module per file format. Each parses with a library and decides nothing about types."""
