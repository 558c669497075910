"""Agents and skills in the Agent Format Packaging Standard (AFPS), and the node's store of them."""
