# shellcheck shell=bash
set -euo pipefail
GOTOOLCHAIN=local CGO_ENABLED=0 GOBIN=$PWD/bin go install github.com/fsouza/fake-gcs-server@v1.56.1
