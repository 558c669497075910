"""Mail: who we know, the mesh engine's place on the record, and the inbox and outbox."""
