"""Tests against noise, and the rows that are not separate evidence."""
