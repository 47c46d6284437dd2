# Headless, so that each gateway balances its calls over every Triton.
apiVersion: v1
kind: Service
metadata:
  {{- include "singable.metadata" (list . "triton") | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "singable.selector" (list . "triton") | nindent 4 }}
  ports:
    - { name: grpc, port: 8001, appProtocol: {{ ternary "grpc" "tls" (empty (include "singable.tlsSecret" (list . "triton"))) }} }
    - { name: metrics, port: 8002, appProtocol: http }
