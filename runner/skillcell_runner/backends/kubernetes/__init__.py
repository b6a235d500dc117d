"""Cells as Kubernetes pods.

`backend` creates a pod for each cell from `pod`'s spec, and `session` carries the cell's stream over an exec
session. Every pod is owned by its server's `lease`. When a server dies, another deletes the expired lease,
and the cluster then deletes its pods. A pod is always given a network, so the guest blocks it with seccomp
and then tries to reach a test port on the server, the canary. A cell that reaches it is refused.
"""
