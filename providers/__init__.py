"""The provider contract, and everything that touches the world."""
