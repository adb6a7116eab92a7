# Two instances of one pipeline on Kafka. See docs/installing.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: garnish
data:
  pipeline.yaml: |
    name: orders
    kafka:
      brokers: ["${BROKERS:-kafka:9092}"]
    inputs:
      orders: {topic: orders}
    tables:
      customers: {topic: customers, key: id}
    steps:
      - join: {table: customers, key: customer_id, into: customer, wait: 5m}
    outputs:
      enriched: {topic: enriched}
---
apiVersion: v1
kind: Service
metadata:
  name: garnish
spec:
  clusterIP: None
  publishNotReadyAddresses: true # so that one which cannot work can still be asked why
  selector: {app: garnish}
  ports:
    - {name: http, port: 8080}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: garnish
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: garnish}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: garnish
spec:
  serviceName: garnish
  replicas: 2 # each is the standby of the other, and so holds all of the state
  minReadySeconds: 30 # in a rolling update, for the standbys to catch up before the next pod stops
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: garnish}
  template:
    metadata:
      labels: {app: garnish}
    spec:
      affinity:
        podAntiAffinity: # a standby on the same node would die with its task
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {app: garnish}
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60 # for the last commit
      securityContext: {runAsNonRoot: true, runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532}
      containers:
        - name: garnish
          image: garnish:v1.0.0 # the name that you pushed it under
          args:
            - run
            - /etc/garnish/pipeline.yaml
            - --state=/var/lib/garnish/state
            - --memory-limit=1GiB
            - --listen=0.0.0.0:8080
            - --log-format=json
          env:
            - name: GARNISH_TOKEN
              valueFrom:
                secretKeyRef: {name: garnish, key: token}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources: # peak memory is at most 1.5 times --memory-limit
            requests: {cpu: "1", memory: 1536Mi}
            limits: {memory: 1536Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: pipeline, mountPath: /etc/garnish, readOnly: true}
            - {name: state, mountPath: /var/lib/garnish}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: pipeline, configMap: {name: garnish}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
