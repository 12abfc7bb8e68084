#!/bin/sh
# Usage: fuzz.sh DURATION
# Runs every fuzz target in turn, since go test takes only one at a time.
set -eu
cd "$(dirname "$0")/.."
. scripts/common.sh

files=$(grep -rl --include='*_test.go' '^func Fuzz' .) || die "found no fuzz target"
for file in $files; do
	for target in $(sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p' "$file"); do
		say "Fuzzing $target in $file for $1"
		go test -run '^$' -fuzz "^$target\$" -fuzztime "$1" "$(dirname "$file")"
	done
done
