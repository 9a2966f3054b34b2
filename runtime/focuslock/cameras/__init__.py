"""Camera drivers. None returns a frame that was exposed before `capture` was called."""
