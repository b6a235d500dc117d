"""The skills that the server holds, and their life: proposed, installed, removed, restored."""
