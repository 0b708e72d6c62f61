# shellcheck shell=bash
set -euo pipefail
export GOBIN=$PWD/bin GOPATH=$PWD/scratch GOCACHE=$PWD/scratch/cache GOTOOLCHAIN=local CGO_ENABLED=0
unset GOROOT
go install github.com/apache/beam/sdks/v2/go/cmd/prism@v2.79.0
go clean -modcache -cache
