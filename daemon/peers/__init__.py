"""Agents across the mesh: requests to other nodes, and theirs to this one."""
