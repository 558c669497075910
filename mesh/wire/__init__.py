"""The bytes on the air, and their cryptography. docs/wire.md is the specification."""
