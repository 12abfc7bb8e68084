service:
  type: NodePort
  nodePort: 30880
config:
  minute-retention: 7d
  naming:
    - {name: deployer, user: "ci-*"}
