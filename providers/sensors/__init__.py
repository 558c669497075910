"""Where readings come from, apart from radios and brokers, and how their text is read."""
