"""Calls for help: urgent bundles, who acknowledged them, and standing down."""
