# The least that churnq needs from a kube-apiserver. The first rule that matches
# a request decides; requests that match none, all reads among them, are not logged.
apiVersion: audit.k8s.io/v1
kind: Policy

# Only a finished request has an outcome.
omitStages: [RequestReceived]

# managedFields is often half of an object's bytes.
omitManagedFields: true

rules:
  # These use write verbs but store nothing.
  - level: None
    resources:
      - group: authentication.k8s.io
        resources: [tokenreviews, selfsubjectreviews]
      - group: authorization.k8s.io
        resources:
          - subjectaccessreviews
          - localsubjectaccessreviews
          - selfsubjectaccessreviews
          - selfsubjectrulesreviews
      - group: ""
        resources: [pods/exec, pods/attach, pods/portforward, pods/proxy, nodes/proxy, services/proxy]

  # Their bodies hold credentials, which must not leave the apiserver. Add here
  # any other resource that holds credentials in your cluster.
  - level: Metadata
    verbs: [create, update, patch, delete]
    resources:
      - group: ""
        resources: [secrets, serviceaccounts/token]

  # The response's resourceVersion tells a no-op from a real write, and the
  # bodies tell which fields churn. Leases are kept: they are much of etcd's load.
  - level: RequestResponse
    verbs: [create, update, patch, delete]
