"""The people whom a hub serves: the other hubs of its team, and its guests."""
