"""Values, and the typed, bounded expressions over them."""
