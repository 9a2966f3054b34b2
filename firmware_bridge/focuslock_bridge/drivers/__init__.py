"""One protocol a module. What they share is in `controller` and `axis`."""
