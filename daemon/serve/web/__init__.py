"""HTTP, loaded only when configured. It keeps to /rpc and /console, and leaves other paths free."""
