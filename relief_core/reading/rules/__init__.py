"""What each column is, by one set of rules for files, inline rows and data frames."""
