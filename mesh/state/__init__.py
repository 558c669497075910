"""What a node knows. Nothing here decides to transmit."""
