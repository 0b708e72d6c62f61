# shellcheck shell=bash
set -euo pipefail
# shellcheck source=scripts/job_server.sh
source "$(dirname "$0")/../scripts/job_server.sh"
install_job_server spark 3.5.10 # Beam 2.77.0
