"""A batch's files: the inputs that `run --each` reads, as JSON Lines or CSV, and the lines that it prints."""
