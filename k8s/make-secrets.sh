#!/usr/bin/env bash
# Makes the Secrets in a namespace, and leaves alone those that are there.
#   make-secrets.sh NAMESPACE             generates them, for the base's own servers
#   make-secrets.sh NAMESPACE --existing  takes them from the variables of the same names
set -euo pipefail
namespace=${1:?usage: make-secrets.sh NAMESPACE [--existing]}

random() { od -An -N20 -tx1 /dev/urandom | tr -d ' \n'; }

# Values go through a pipe, since other users of this machine can read a command's arguments.
secret() {
  local name=$1
  shift
  if [ -z "$(kubectl --namespace "$namespace" get secret "$name" --ignore-not-found --output name)" ]; then
    printf '%s\n' "$@" | kubectl --namespace "$namespace" create secret generic "$name" --from-env-file /dev/stdin
  fi
}

if [ "${2:-}" = --existing ]; then
  secret aerodet "AWS_ACCESS_KEY_ID=${AWS_ACCESS_KEY_ID:?}" "AWS_SECRET_ACCESS_KEY=${AWS_SECRET_ACCESS_KEY:?}" \
    "MLFLOW_TRACKING_USERNAME=${MLFLOW_TRACKING_USERNAME:-}" "MLFLOW_TRACKING_PASSWORD=${MLFLOW_TRACKING_PASSWORD:-}"
else
  secret aerodet "AWS_ACCESS_KEY_ID=$(random | cut -c -20)" "AWS_SECRET_ACCESS_KEY=$(random)" \
    MLFLOW_TRACKING_USERNAME=admin "MLFLOW_TRACKING_PASSWORD=$(random)"
  secret aerodet-servers "POSTGRES_PASSWORD=$(random)" "COOKIE_KEY=$(random)"
fi
