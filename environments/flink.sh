# shellcheck shell=bash
set -euo pipefail
# shellcheck source=scripts/job_server.sh
source "$(dirname "$0")/../scripts/job_server.sh"
install_job_server flink 1.20 # Beam 2.77.0, as one jar
ln -s lib/python3.12/site-packages/pyflink flink
