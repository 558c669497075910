"""When a frame goes out, and on which link: queues, retries and the search for peers."""
