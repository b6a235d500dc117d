"""The one way to a browser, for a run and for interactive browsing alike."""
