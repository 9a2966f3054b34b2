"""Where an axis may go, and the Drive that takes it there."""
