"""Tables that users bring: uploads, inline rows, and downloads."""
