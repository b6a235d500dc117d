apiVersion: v1
kind: Namespace
metadata:
  name: skillcell
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: skillcell
  namespace: skillcell
automountServiceAccountToken: false
---
# Global skills and uploads, which every replica must see.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: skillcell-shared
  namespace: skillcell
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 5Gi }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: skillcell
  namespace: skillcell
spec: # The autoscaler sets the number of replicas.
  selector:
    matchLabels: { app.kubernetes.io/name: skillcell }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels: { app.kubernetes.io/name: skillcell }
    spec:
      serviceAccountName: skillcell
      automountServiceAccountToken: false # The `api` volume gives it to the server alone.
      enableServiceLinks: false # They would be read as SKILLCELL_ settings.
      terminationGracePeriodSeconds: 90 # Longer than the pause and the drain together.
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: skillcell }
      initContainers:
        # A sidecar: it starts before the server and outlives its drain. It renders hostile pages, so it holds
        # no credentials. It listens on loopback, at a secret path that it makes for this pod.
        - name: browser
          image: skillcell-browser:local
          restartPolicy: Always
          command:
            - sh
            - -c
            - >-
              test -s /link/path || python -c 'import secrets; print(secrets.token_hex())' > /link/path;
              exec python -m skillcell_server.browser.engine.remote --secret-file /link/path
          env:
            - name: SKILLCELL_PAGE_MEMORY_BYTES # A remote browser enforces it itself.
              valueFrom:
                configMapKeyRef: { name: skillcell, key: SKILLCELL_PAGE_MEMORY_BYTES, optional: true }
            - name: SKILLCELL_EXTRA_CA
              valueFrom:
                configMapKeyRef: { name: skillcell, key: SKILLCELL_EXTRA_CA, optional: true }
          startupProbe:
            exec: &browser-answers
              command: [bash, -c, ": </dev/tcp/127.0.0.1/3000"]
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          livenessProbe: { exec: *browser-answers, periodSeconds: 20, timeoutSeconds: 10 }
          resources:
            requests: { cpu: 250m, memory: 512Mi }
            limits: { memory: 4Gi }
          securityContext: &locked
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: browser-link, mountPath: /link }
            - { name: browser-tmp, mountPath: /tmp }
            - { name: browser-shm, mountPath: /dev/shm }
            - { name: extra-ca, mountPath: /extra-ca, readOnly: true }
      containers:
        - name: server
          image: skillcell-server:local
          command: [sh, -c, "SKILLCELL_BROWSER=$SKILLCELL_BROWSER`cat /link/path` exec skillcell serve"]
          envFrom:
            - configMapRef: { name: skillcell }
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
            - name: SKILLCELL_DATABASE_URL
              valueFrom:
                secretKeyRef: { name: skillcell, key: database-url }
            - name: SKILLCELL_UPSTREAM_PROXY
              valueFrom:
                secretKeyRef: { name: skillcell, key: upstream-proxy, optional: true }
            - { name: SKILLCELL_SANDBOX, value: kubernetes }
            - { name: SKILLCELL_BROWSER, value: "ws://127.0.0.1:3000/" }
            - { name: SKILLCELL_HOME, value: /data/home }
            - { name: SKILLCELL_ADDRESS, value: "unix:/data/home/server.sock" } # For `kubectl exec`.
            - { name: SKILLCELL_LISTEN, value: "0.0.0.0:7411" }
            - { name: SKILLCELL_PEER_ADDRESS, value: "$(POD_IP):7411" }
            - { name: SKILLCELL_CONSOLE_LISTEN, value: "127.0.0.1:7412" }
            - { name: SKILLCELL_METRICS_LISTEN, value: "0.0.0.0:7413" }
            - { name: SKILLCELL_KEY_FILE, value: /keys/master.key }
            - { name: SKILLCELL_TLS_CERT, value: /tls/tls.crt }
            - { name: SKILLCELL_TLS_KEY, value: /tls/tls.key }
            - { name: SKILLCELL_TLS_CA, value: /tls/ca.crt }
            - { name: SKILLCELL_SKILLS_DIR, value: /shared/skills }
            - { name: SKILLCELL_UPLOADS_DIR, value: /shared/uploads }
          ports:
            - { name: grpc, containerPort: 7411 }
            - { name: metrics, containerPort: 7413 }
          # The kubelet's own gRPC probe cannot speak TLS. A server that has lost its browser or the cluster
          # is not ready, but heals by itself, so only one that no longer listens is restarted.
          startupProbe:
            tcpSocket: { port: grpc }
            periodSeconds: 1
            failureThreshold: 240
          readinessProbe:
            exec:
              command: [python, -m, skillcell_server.doctor.health]
            timeoutSeconds: 15
          livenessProbe:
            tcpSocket: { port: grpc }
            periodSeconds: 20
            timeoutSeconds: 10
          lifecycle:
            preStop:
              sleep: { seconds: 5 } # Until the Service has stopped sending new clients here.
          resources:
            requests: { cpu: 250m, memory: 384Mi }
            limits: { memory: 2Gi }
          securityContext: *locked
          volumeMounts:
            - { name: browser-link, mountPath: /link, readOnly: true }
            - { name: api, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true }
            - { name: keys, mountPath: /keys, readOnly: true }
            - { name: tls, mountPath: /tls, readOnly: true }
            - { name: extra-ca, mountPath: /extra-ca, readOnly: true }
            - { name: shared, mountPath: /shared }
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: api
          projected:
            sources:
              - serviceAccountToken: { path: token }
              - configMap: { name: kube-root-ca.crt }
        - name: keys
          secret:
            secretName: skillcell
            items: [{ key: master.key, path: master.key }]
        - { name: tls, secret: { secretName: skillcell-tls } }
        - { name: extra-ca, configMap: { name: skillcell-extra-ca, optional: true } }
        - { name: shared, persistentVolumeClaim: { claimName: skillcell-shared } }
        - { name: data, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
        - { name: browser-link, emptyDir: { medium: Memory } }
        - { name: browser-tmp, emptyDir: { sizeLimit: 4Gi } }
        - { name: browser-shm, emptyDir: { medium: Memory, sizeLimit: 2Gi } }
