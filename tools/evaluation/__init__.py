"""Scores a model on a file of requests, beside the stock way of asking it."""
