"""From the spectra of a run's frames to a belief about best focus. No device is touched here."""
