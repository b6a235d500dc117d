"""A run from request to result: plan, queue, cell, browser, outcome, history."""
