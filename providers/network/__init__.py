"""What the links that run over IP, to a radio, a broker or another hub, have in common."""
