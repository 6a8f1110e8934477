#!/usr/bin/env bash
# package.sh PACKAGE BUILD OUT: makes waybill or waybill-edge, as built in BUILD, into a .deb in OUT.
# REVISION is added to the version, so that a build of your own upgrades the one before.
set -euo pipefail

package=$1
build=$(realpath "$2")
mkdir -p "$3"
out=$(realpath "$3")
here=$(dirname "$(realpath "$0")")

cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
sysroot=$(cached CMAKE_SYSROOT)
architecture=$(dpkg --print-architecture)
[[ -z $sysroot ]] || architecture=$(basename "$sysroot")

umask 022
work=$(mktemp --directory)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$here/debian" .
version=$(cached CMAKE_PROJECT_VERSION)${REVISION:++$REVISION}
cat >debian/changelog <<END
waybill ($version) unstable; urgency=medium

  * Release $version.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -R -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}")
END
for unit in debian/*.service; do
  sed -i -e "/^\[Service\]$/r debian/hardening.conf" "$unit"
done
cmake --install "$build" --component "$package" --prefix "debian/$package/usr" >/dev/null

eval "$(dpkg-architecture --host-arch "$architecture" --print-set 2>/dev/null)"
export DH_OPTIONS=--package=$package DEB_RULES_REQUIRES_ROOT=no DH_QUIET=1
dh_install
dh_installdocs
dh_installchangelogs
dh_installsysusers
if [[ $package == waybill-edge ]]; then
  dh_installsystemd
else
  dh_installsystemd --no-enable --no-start --restart-after-upgrade
fi
dh_lintian
dh_compress --exclude=.md --exclude=.toml
dh_fixperms
dh_strip --no-automatic-dbgsym
dh_shlibdeps ${sysroot:+-l"$sysroot/usr/lib/$DEB_HOST_MULTIARCH:$sysroot/lib/$DEB_HOST_MULTIARCH"}
dh_installdeb
dh_gencontrol
dh_md5sums
# Most of the cloud's package is jars, which xz would spend a minute on for nothing.
dh_builddeb --destdir="$out" -- -Zgzip
