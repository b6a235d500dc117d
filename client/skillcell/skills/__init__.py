"""Reading, checking and writing skill folders, for the client and the server alike."""
