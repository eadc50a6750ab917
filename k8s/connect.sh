# Source this in bash. It forwards the cluster's three servers to this machine, and points aerodet at them.
for _forward in "ml-pipeline-ui 8080:80" "aerodet-mlflow 5000" "aerodet-minio 9000"; do
  kubectl --namespace kubeflow port-forward service/$_forward >/dev/null &
done
for _key in AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY MLFLOW_TRACKING_USERNAME MLFLOW_TRACKING_PASSWORD; do
  export "$_key=$(kubectl --namespace kubeflow get secret aerodet --output "jsonpath={.data.$_key}" | base64 --decode)"
done
export AERODET_HOST=http://localhost:8080 MLFLOW_TRACKING_URI=http://localhost:5000
export AERODET_STORE=s3://aerodet AWS_ENDPOINT_URL=http://localhost:9000
sleep 3 # for the forwards to open
