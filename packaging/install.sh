#!/bin/sh
# Install, upgrade or remove focuslock with no network, on a board or in the chroot of its image.
# Each version gets its own folder, and becomes the current one only once it has locked focus.
set -eu
umask 022
export HOME="${HOME:-/root}"  # pip needs one, and an image builder may set none
# In an image's chroot, emulate the board's own cores. On qemu's default ones NumPy miscalculates.
export QEMU_CPU="${QEMU_CPU:-cortex-a76}"

usage="usage: install.sh [--with genicam] [--with bench] | --uninstall"
bundle=$(cd "$(dirname "$0")" && pwd)
home=/opt/focuslock
models=/usr/local/share/focuslock
unit=/etc/systemd/system/focuslock.service

say() { printf '%s\n' "$*"; }
fail() { say "install.sh: $*" >&2; exit 1; }

systemd_runs() {
    [ -d /run/systemd/system ] && ! systemd-detect-virt --quiet --chroot
}

# A rename is atomic, so a power cut leaves one version or the other.
make_current() {
    ln -sfn "$1" "$home/next"
    mv -fT "$home/next" "$home/current"
}

link_in() {
    mkdir -p /usr/local/bin "$models"
    ln -sfn "$home/current/bin/focuslock" /usr/local/bin/focuslock
    for model in "$home"/current/models/*; do
        link=$models/${model##*/}
        if [ -L "$link" ] || [ ! -e "$link" ]; then ln -sfn "$model" "$link"; fi
    done
    "$home/current/bin/focuslock" install --command "$home/current/bin/focuslock"
}

remove_unit() {
    rm -f "$unit" /etc/systemd/system/multi-user.target.wants/focuslock.service
    rm -f /etc/sysusers.d/focuslock.conf
}

remove_files() {
    for link in /usr/local/bin/focuslock "$models"/*; do
        case $(readlink "$link") in "$home"/*) rm "$link" ;; esac
    done
    rmdir "$models" 2>/dev/null || true
    rm -rf "$home/releases" "$home/current" "$home/next"
    rmdir "$home" 2>/dev/null || true
}

uninstall() {
    if systemd_runs && [ -e "$unit" ]; then systemctl stop focuslock; fi
    remove_unit
    remove_files
    if systemd_runs; then systemctl daemon-reload; fi
    say "Removed focuslock. Its user, /etc/focuslock and /var/lib/focuslock were kept."
}

undo() {
    trap '' HUP INT TERM
    set +e
    if [ "$(readlink "$home/current")" = "$release" ]; then
        if [ -n "$previous" ]; then make_current "$previous"; fi
        if [ -n "$old_unit" ]; then say "$old_unit" >"$unit"; else remove_unit; fi
        if systemd_runs; then systemctl daemon-reload; fi
        if $running; then systemctl restart focuslock; fi
    fi
    if [ -n "$previous" ]; then rm -rf "$release"; else remove_files; fi
    fail "it failed, and was undone; what was installed before is still there"
}

# A config that the new version refuses would otherwise show only at the next boot.
reads_config() {
    "$1/bin/python" -I -c 'import sys, focuslock.rig as rig
try: rig.load_config("/etc/focuslock/rig.toml")
except ValueError as error: sys.exit(error)'
}

build() {
    cp -RP "$bundle/python" "$release"
    "$release/python/bin/python3" -I -m venv --without-pip "$release"
    set -- "$bundle"/wheels/pip-*.whl "$bundle"/wheels/focuslock-*.whl
    "$release/bin/python" -I "$1/pip" --isolated install --quiet --no-index --no-cache-dir \
        --disable-pip-version-check --find-links "$bundle/wheels" pip "$2${extras:+[$extras]}"
    cp -R "$bundle/models" "$bundle/benchmarks" "$bundle/docs" "$release"
    chmod -R a+rX "$release"
    say "$extras" >"$release/extras"
    "$release/bin/focuslock" init --sim "$release/sim.toml" >/dev/null
    "$release/bin/focuslock" focus --config "$release/sim.toml" >"$release/check.log" ||
        { cat "$release/check.log" >&2; return 1; }
    say "On the simulator: $(tail -n 1 "$release/check.log")"
    if [ -n "$previous" ] && reads_config "$previous" 2>/dev/null; then reads_config "$release"; fi
}

# A start counts once the service is ready, and is still the same process a little later.
restart() {
    systemctl restart focuslock
    started=$(systemctl show --property=MainPID --value focuslock)
    sleep 5
    [ "$started" != 0 ] && [ "$(systemctl show --property=MainPID --value focuslock)" = "$started" ]
}

install() {
    (cd "$bundle" && sha256sum -c SHA256SUMS >/dev/null) || fail "the bundle is damaged; copy it again"
    "$bundle/python/bin/python3" -I -B -c '' ||
        fail "the bundle's Python does not run here; it needs aarch64 Linux with glibc 2.28 or later"

    previous=$(readlink "$home/current" || true)
    if [ -z "$extras" ] && [ -f "$previous/extras" ]; then extras=$(cat "$previous/extras"); fi
    old_unit=$(cat "$unit" 2>/dev/null || true)
    running=false
    if systemd_runs && systemctl is-active --quiet focuslock; then running=true; fi
    mkdir -p "$home/releases"
    release=$(mktemp -d "$home/releases/XXXXXX")
    trap undo EXIT
    trap 'exit 1' HUP INT TERM
    say "Installing in $release ..."
    build
    sync -f "$release"
    make_current "$release"
    link_in
    if $running; then restart; fi
    trap - EXIT
    for old in "$home"/releases/*; do
        if [ "$old" != "$release" ] && [ "$old" != "$previous" ]; then rm -rf "$old"; fi
    done
}

action=install
extras=
while [ $# -gt 0 ]; do
    case "$1 ${2:-}" in
        "--with genicam" | "--with bench") extras=${extras:+$extras,}$2; shift ;;
        "--uninstall "*) action=uninstall ;;
        "--help "* | "-h "*) say "$usage"; exit ;;
        *) fail "$usage" ;;
    esac
    shift
done
[ "$(id -u)" = 0 ] || fail "run it with sudo"
exec 9</usr
flock -n 9 || fail "another installation is running"
$action
