# shellcheck shell=bash
# install_job_server ENGINE VERSION: fetches the jars that `joist` itself would into ./job-server,
# through a Maven repository in ./m2, which lets the tests run joist's own fetch without a network.
install_job_server() {
  local pom trusted=/etc/ssl/certs/java/cacerts
  pom=$(dirname "${BASH_SOURCE[0]}")/../src/joist/portable/job_servers/$1.xml
  export JAVA_HOME=$PWD/lib/jvm MAVEN_OPTS="-XX:TieredStopAtLevel=1 ${MAVEN_OPTS:-}"
  # conda's Java has its own list of authorities, without those that this machine adds.
  [[ ! -e $trusted ]] || MAVEN_OPTS="-Djavax.net.ssl.trustStore=$trusted $MAVEN_OPTS"
  mvn --batch-mode --quiet --file "$pom" "-Dengine.version=$2" "-Dmaven.repo.local=$PWD/m2" \
    "-DoutputDirectory=$PWD/job-server"
}
