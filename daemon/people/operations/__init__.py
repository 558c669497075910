"""The operations on the team, its guests and the radio's channels."""
