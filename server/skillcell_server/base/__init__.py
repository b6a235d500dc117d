"""Running the service: logs, metrics, health and upkeep."""
