"""The operations on mail, contacts and airtime."""
