"""What the links that run over IP, to a broker or between hubs, have in common."""
