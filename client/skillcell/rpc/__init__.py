"""What the sync and async clients share: addresses, status codes, uploads and a run's stream."""
