version: 1
cluster: cluster.json
identity: server.identity
data: /var/lib/keymoot
listen: 0.0.0.0:7400
tls:
  certificate: tls.crt
  key: tls.key
metrics: 127.0.0.1:9400
log: info
shutdown:
  notice: 5s
  patience: 30s
