#!/bin/sh
# Usage: build.sh VERSION DIR PROGRAM...
# Builds the programs for GOOS and GOARCH, without cgo.
set -eu
cd "$(dirname "$0")/.."
. scripts/common.sh

version=$1 out=$2
shift 2
for program; do
	case $program in
	churnq) package=query ;;
	churnq-ingest) package=ingest ;;
	churnq-engine) package=engine ;;
	*) die "unknown program $program" ;;
	esac
	CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$version" \
		-o "$out/$program$(go env GOEXE)" "./cmd/$package"
done
