#!/usr/bin/env bash
# make-gateway-image.sh DEB FOLDER: Debian 12 for QEMU's arm64 "virt" board, with systemd, CAN and
# what DEB depends on, but not DEB itself. It writes kernel, initrd and disk into FOLDER.
set -euo pipefail
[[ $EUID == 0 ]] || exec fakeroot "$0" "$@"

here=$(dirname "$(realpath "$0")")
PATH=$PATH:/usr/sbin
mapfile -t needed < <(dpkg-deb --field "$1" Depends | tr , '\n' | awk '{ print $1 }')
recipe=$(cat "$0" && echo "${needed[*]}")
mkdir -p "$2"
cd "$2"
cmp --silent <(echo "$recipe") recipe && exit 0
rm -rf root boot disk recipe
"$here/unpack-debian.sh" arm64 root '?essential' linux-image-arm64 busybox-static systemd udev \
  can-utils iproute2 "${needed[@]}"

# The first stage loads the drivers and hands over to systemd.
version=$(ls root/lib/modules)
mkdir -p boot/{dev,root}
cp root/bin/busybox boot/
depmod --basedir root "$version"
{
  echo '#!/busybox sh'
  modprobe --dirname "$PWD/root" --set-version "$version" --show-depends --all \
    virtio_mmio virtio_blk virtio_net virtio_console crc32c_generic ext4 vcan can_raw |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
    cp "$module" boot/
    echo "/busybox insmod /$(basename "$module")"
  done
  echo '/busybox mount -t devtmpfs dev /dev && /busybox mount -t ext4 /dev/vda /root'
  echo 'exec /busybox switch_root /root /lib/systemd/systemd'
} >boot/init
chmod +x boot/init
(cd boot && find . | cpio --quiet --create --format=newc) >initrd
mv "root/boot/vmlinuz-$version" kernel
rm -r root/lib/modules root/lib/systemd/system/*.wants/*udev*

# What the packages' own scripts would have done, as far as this board needs it.
cp root/usr/share/base-passwd/passwd.master root/etc/passwd
cp root/usr/share/base-passwd/group.master root/etc/group
ln -s mawk root/usr/bin/awk
systemd-machine-id-setup --root root 2>/dev/null
printf 'passwd: files\ngroup: files\nhosts: files\n' >root/etc/nsswitch.conf

# A root shell on the virtio port, for the test to type into.
mkdir -p root/etc/systemd/system/multi-user.target.wants
cat >root/etc/systemd/system/shell.service <<'END'
[Service]
ExecStart=/bin/sh -c 'exec bash <>$$(echo /dev/vport*) >&0 2>&0'
END
ln -s ../shell.service root/etc/systemd/system/multi-user.target.wants/

mke2fs -q -t ext4 -d root disk 1G
rm -r root boot
echo "$recipe" >recipe
