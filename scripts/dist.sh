#!/bin/sh
# Usage: dist.sh VERSION BUILT-DIR OUT-DIR
# Packs one archive a platform. This machine's holds a complete installation;
# the others hold churnq alone, which reads files or a ClickHouse server.
set -eu
cd "$(dirname "$0")/.."
. scripts/common.sh

version=$1 built=$2 out=$3
host=$(go env GOHOSTOS)_$(go env GOHOSTARCH)
scratch "$out"
rm -f "$out"/churnq_*.tar.gz "$out/checksums.txt"

# client_only OS ARCH ROOT
client_only() {
	exe=$(GOOS=$1 go env GOEXE)
	GOOS=$1 GOARCH=$2 scripts/build.sh "$version" "$3/bin" churnq
	# A hard link, because unpacking a symbolic one takes privileges on Windows.
	ln "$3/bin/churnq$exe" "$3/bin/kubectl-churnq$exe"
	mkdir -p "$3/share/licenses/churnq"
	cp LICENSE "$3/share/licenses/churnq"
}

for platform in ${PLATFORMS:-linux_amd64 linux_arm64 darwin_amd64 darwin_arm64 windows_amd64 windows_arm64}; do
	name=churnq_${version}_$platform
	say "Packing $out/$name.tar.gz"
	if [ "$platform" = "$host" ]; then
		scripts/install.sh "$built" "$work/$name"
	else
		client_only "${platform%_*}" "${platform#*_}" "$work/$name"
	fi
	tar -czf "$work/$name.tar.gz" -C "$work" "$name"
	mv "$work/$name.tar.gz" "$out"
done

if have sha256sum; then sum=sha256sum; else sum="shasum -a 256"; fi
(cd "$out" && $sum churnq_*.tar.gz >checksums.txt)
