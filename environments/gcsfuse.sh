# shellcheck shell=bash
# This release needs a newer Go than conda-forge has, which the go command fetches as a module.
set -euo pipefail
version=3.13.0
module=github.com/googlecloudplatform/gcsfuse/v3
GOTOOLCHAIN=go1.27.3 CGO_ENABLED=0 GOBIN=$PWD/bin \
  go install -ldflags "-X $module/common.gcsfuseVersion=$version" "$module@v$version"
