"""A session is one client's conversation with an instance, in the terms of AAP."""
