#!/bin/sh
# Usage: install.sh BUILT-DIR PREFIX
# Lays out a complete installation, which works wherever it is moved.
set -eu
cd "$(dirname "$0")/.."
. scripts/common.sh

built=$1 prefix=$2
# make passes PREFIX=~/.local on as typed.
case $prefix in "~/"*) prefix=$HOME/${prefix#"~/"} ;; esac
libexec=$prefix/libexec/churnq
licenses=$prefix/share/licenses/churnq

umask 022
mkdir -p "$prefix/bin" "$libexec" "$licenses" ||
	die "cannot write to $prefix: choose another folder, as in \`make install PREFIX=\$HOME/.local\`"
install -m 755 "$built/churnq" "$built/churnq-ingest" "$prefix/bin"
ln -sf churnq "$prefix/bin/kubectl-churnq"
install -m 755 "$built/churnq-engine" "$libexec"
install -m 644 "${CHDB_LIB_PATH:-$cache/engine/libchdb.so}" "$libexec/libchdb.so"
install -m 644 LICENSE cmd/engine/NOTICE.chdb "$licenses"
