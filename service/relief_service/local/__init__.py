"""Running the service on one machine, with nothing else installed."""
