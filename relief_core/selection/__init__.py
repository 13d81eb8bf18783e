"""From scores to an order of the features, and a choice among them."""
