apiVersion: audit.k8s.io/v1
kind: Policy
# RequestReceived is kept: it shows which writes have yet to be logged.
omitManagedFields: true
rules:
  # These store nothing, and may stay open for as long as their client likes.
  - level: None
    resources:
      - group: ""
        resources: [pods/exec, pods/attach, pods/portforward, pods/proxy, nodes/proxy, services/proxy]
  # Their bodies hold credentials, and a CI job may publish the log.
  - level: Metadata
    verbs: [create, update, patch, delete]
    resources:
      - group: ""
        resources: [secrets, serviceaccounts/token]
      - group: authentication.k8s.io
  - level: RequestResponse
    verbs: [create, update, patch, delete]
