# The cells' namespace holds nothing else, so the server's rights in it reach no secret and no other pod.
apiVersion: v1
kind: Namespace
metadata:
  name: skillcell-cells
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-all
  namespace: skillcell-cells
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: cells
  namespace: skillcell-cells
spec:
  hard:
    pods: "700" # Above the most replicas times 32: 24 cells running and 8 warm.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: skillcell
  namespace: skillcell-cells
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, delete]
  # An exec session over a WebSocket is a GET, which newer clusters also check as a create.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [get, create]
  # Each server's Lease owns its pods.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, list, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: skillcell
  namespace: skillcell-cells
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: skillcell }
subjects:
  - { kind: ServiceAccount, name: skillcell, namespace: skillcell }
