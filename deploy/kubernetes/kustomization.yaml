# skillcell on Kubernetes. docs/kubernetes.md says what to supply and how to lay your own settings over these.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - cells.yaml
  - server.yaml
  - service.yaml
configMapGenerator:
  - name: skillcell
    namespace: skillcell
    literals:
      - SKILLCELL_CELL_IMAGE=skillcell-cell:local
      - SKILLCELL_KUBERNETES_NAMESPACE=skillcell-cells
