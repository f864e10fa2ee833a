# Two replicas behind a Service. Set the image and the .example hosts, then:
#
#   kubectl create secret generic pdc-gateway --from-literal=TEAM_TOKEN=... --from-literal=REDIS_URL=redis://valkey:6379
#   kubectl apply -f examples/deploy/kubernetes.yaml

apiVersion: v1
kind: ConfigMap
metadata:
  name: pdc-gateway
data:
  gateway.toml: |
    [gateway]
    name = "Team hub"

    [http]
    public_url = "https://hub.example"
    # How other pods in the namespace reach it.
    allowed_hosts = ["pdc-gateway"]
    # Narrow this to your ingress controller's addresses.
    trusted_proxies = ["10.0.0.0/8"]
    admin_listen = "0.0.0.0:9090"

    [rate_limit]
    # Without this, each replica counts on its own.
    redis = { env = "REDIS_URL" }

    [[clients]]
    name = "team"
    token = { env = "TEAM_TOKEN" }

    [[sites]]
    namespace = "docs"
    url = "https://docs.example"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: pdc-gateway
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app: pdc-gateway }
  template:
    metadata:
      labels: { app: pdc-gateway }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: gateway
          image: registry.example/pdc-gateway:0.1.0
          envFrom:
            - secretRef: { name: pdc-gateway }
          ports:
            - { name: http, containerPort: 8080 }
            - { name: metrics, containerPort: 9090 }
          livenessProbe:
            httpGet: { path: /healthz, port: http }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
          lifecycle:
            # Requests keep coming until the Service has heard that this pod is leaving.
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            # No subPath: a file mounted that way never sees the ConfigMap change.
            - { name: config, mountPath: /etc/pdc-gateway, readOnly: true }
            - { name: cache, mountPath: /var/cache/pdc-gateway }
      volumes:
        - name: config
          configMap: { name: pdc-gateway }
        - name: cache
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: pdc-gateway
spec:
  selector: { app: pdc-gateway }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pdc-gateway
spec:
  minAvailable: 1
  selector:
    matchLabels: { app: pdc-gateway }
