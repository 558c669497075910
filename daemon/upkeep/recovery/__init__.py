"""Backups, and carrying on from one or from what is left of a damaged record.

Either way a new set of files is made beside the old (`backup`, `salvage`), told what it has missed
(`resume`), and only then put in their place (`swap`).
"""
