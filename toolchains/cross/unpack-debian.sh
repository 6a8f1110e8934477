#!/usr/bin/env bash
# unpack-debian.sh ARCH FOLDER PACKAGE...
# Fills FOLDER with Debian 12's packages and their dependencies, and lists them in its dpkg database.
# None of their scripts runs, so this needs no emulator.
set -euo pipefail

if [[ $1 == --register ]]; then
  database=$2/var/lib/dpkg
  mkdir -p "$database/info" "$database/updates"
  echo 1 >"$database/info/format"
  for deb in "$2"/var/cache/apt/archives/*.deb; do
    dpkg-deb --control "$deb" "$2/control"
    name=$(basename "$deb" | cut -d_ -f1)
    if grep -q '^Multi-Arch: same' "$2/control/control"; then name+=:$3; fi
    { echo 'Status: install ok installed' && cat "$2/control/control" && echo; } >>"$database/status"
    : >"$database/info/$name.list"
    for part in shlibs symbols; do
      if [[ -f $2/control/$part ]]; then mv "$2/control/$part" "$database/info/$name.$part"; fi
    done
    rm -r "$2/control" "$deb"
  done
  exit
fi

architecture=$1
folder=$2
packages=("${@:3}")
mkdir -p "$folder"
# mmdebstrap may run its hook as a user who cannot see the checkout.
hook=$(mktemp)
trap 'rm "$hook"' EXIT
install --mode=755 "$0" "$hook"
mmdebstrap --quiet --variant=extract --architectures="$architecture" "${packages[@]/#/--include=}" \
  --extract-hook="$hook --register \"\$1\" $architecture" --skip=output/dev --format=tar bookworm - |
  tar --extract --directory="$folder" --exclude=./usr/share/{doc,man,locale} --exclude='./dev/*'
