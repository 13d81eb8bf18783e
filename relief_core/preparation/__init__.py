"""From a raw table to what the engine needs: a target, and scaled features that vary."""
