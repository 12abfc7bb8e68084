apiVersion: v2
name: churnq
description: Ranks Kubernetes controllers by the writes they waste, from audit events
type: application
version: 0.1.0
appVersion: dev
kubeVersion: ">=1.30.0-0"
