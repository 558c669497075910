"""Names, ids, times and addresses, as people type and read them."""
