"""Learning with no model: environments side by side, the replay, and the critics."""
