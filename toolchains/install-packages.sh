#!/usr/bin/env bash
# Installs those of the Debian packages listed in the given files that are missing.
set -euo pipefail

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian: install the equivalents of the packages in $* yourself." >&2
  exit 0
fi

missing=()
while read -r package; do
  status=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null || true)
  [[ $status == installed* ]] || missing+=("$package")
done < <(grep --no-filename --invert-match '^#' "$@")
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}"
as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -qq --yes --no-install-recommends "${missing[@]}"

# Debian starts Prometheus on every interface, with no password. The tests start their own.
if [[ " ${missing[*]} " == *" prometheus "* && -d /run/systemd/system ]]; then
  "${as_root[@]}" systemctl disable --now prometheus
fi
