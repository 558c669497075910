"""What a node does as the origin, the recipient or a relay of a bundle."""
