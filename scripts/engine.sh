#!/bin/sh
# Installs the embedded ClickHouse in the per-user cache: the chDB library,
# pinned and checksummed, and the churnq-engine program that loads it.
set -eu
cd "$(dirname "$0")/.."
. scripts/common.sh

package=@chdb/lib-linux-x64-gnu@26.7.3-stable.1
sha512=5cff7b98caa7739b59a4a432c11f0dedc2d3b073624e61ebdf4a42e66ce8de35a6ba48ca9f62016bad1cd81fe059435cb858ce3235a8a2b408082a81563e70a7

dir=$cache/engine
scratch "$dir"

fetch_library() {
	platform=$(uname -sm)
	[ "$platform" = "Linux x86_64" ] ||
		die "there is no pinned checksum for the ClickHouse library on $platform: set CHDB_LIB_PATH to a libchdb of your own, or run churnq with --clickhouse DSN"
	have npm || die "npm is needed to fetch $package: install it, or set CHDB_LIB_PATH to a libchdb of your own"

	say "Fetching $package (178 MB) into $dir"
	archive=$work/$(cd "$work" && npm pack --loglevel=error "$package")
	got=$(sha512sum "$archive" | cut -d' ' -f1)
	[ "$got" = "$sha512" ] || die "$package has SHA-512 $got, not the pinned $sha512; nothing was installed"
	tar -xzf "$archive" -C "$work" package/libchdb.so
	mv -f "$work/package/libchdb.so" "$dir/libchdb.so"
	echo "$package" >"$dir/libchdb.version"
}

if [ -n "${CHDB_LIB_PATH:-}" ]; then
	[ -f "$CHDB_LIB_PATH" ] || die "CHDB_LIB_PATH names $CHDB_LIB_PATH, which is not a file"
elif ! [ -f "$dir/libchdb.so" ] || ! stamped "$dir/libchdb.version" "$package"; then
	fetch_library
fi

CGO_ENABLED=0 go build -trimpath -o "$work/churnq-engine" ./cmd/engine
mv -f "$work/churnq-engine" "$dir/churnq-engine"
