#!/usr/bin/env bash
# make-sysroot.sh ARCH FOLDER: the agent's libraries for another architecture, unless they are there.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
sysroot=$(realpath --canonicalize-missing "$2")
wanted=$(grep -E '^(catch2|[^#]*-dev)$' "$here/../packages/build.txt" | grep -vE 'libpq|librdkafka|libmimalloc')
cmp --silent <(echo "$wanted") "$sysroot/packages.txt" && exit 0
if [[ -e $sysroot && ! -e $sysroot/packages.txt ]]; then
  echo "$sysroot is not a sysroot that this script made: move it." >&2
  exit 1
fi

echo "Making the $1 sysroot"
rm -rf "$sysroot"
mkdir -p "$sysroot/DEBIAN"
: >"$sysroot/packages.txt"
mapfile -t packages <<<"$wanted"
"$here/unpack-debian.sh" "$1" "$sysroot" libc6-dev libstdc++-12-dev "${packages[@]}"

# An absolute link would lead out of the sysroot.
find "$sysroot"/{lib,usr/lib} -lname '/*' -print0 | while IFS= read -r -d '' link; do
  ln --symbolic --force --relative --no-target-directory "$sysroot$(readlink "$link")" "$link"
done
# This is where dpkg-shlibdeps learns the package of a library that is not installed.
for part in shlibs symbols; do
  cat "$sysroot"/var/lib/dpkg/info/*."$part" >"$sysroot/DEBIAN/$part"
done
echo "$wanted" >"$sysroot/packages.txt"
