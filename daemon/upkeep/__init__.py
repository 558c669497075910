"""Keeping the record within its bounds, backing it up, and recovering from its loss."""
