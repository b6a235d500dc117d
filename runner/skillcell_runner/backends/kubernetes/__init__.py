"""Cells as Kubernetes pods."""
