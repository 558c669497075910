"""What the daemon expects of actions, links and models. Nothing here does I/O."""
