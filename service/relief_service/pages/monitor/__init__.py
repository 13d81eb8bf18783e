"""What the pages show of a monitor."""
