"""Drills: many real mesh engines on modelled radios, in virtual time, from one seed."""
