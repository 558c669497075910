"""`waypost inspect`: a running node on one screen. It is an ordinary client of the socket."""
