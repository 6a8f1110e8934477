#!/usr/bin/env bash
# Copies Apache Kafka's jars, as pinned in kafka/pom.xml, from Maven Central into the given folder.
set -euo pipefail

pom=$(dirname "$(realpath "$0")")/kafka/pom.xml
folder=$(realpath --canonicalize-missing "$1")
cmp --silent "$pom" "$folder/pom.xml" && exit 0

echo "Fetching Apache Kafka"
rm -f "$folder"/*.jar
mvn --quiet --batch-mode --file "$pom" -DincludeScope=runtime -DoutputDirectory="$folder" \
  org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
cp "$pom" "$folder/pom.xml"
