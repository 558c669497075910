"""Facts about regions, presets and hardware, as data."""
