"""Cells: single-use sandboxes whose one link to the outside is a framed byte stream."""
