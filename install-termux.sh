#!/data/data/com.termux/files/usr/bin/sh
# Installs Waypost from this checkout on a phone, under Termux.
# Android has no wheels for several dependencies, so they are compiled; that takes a while.
set -eu

if [ -z "${TERMUX_VERSION:-}" ]; then
    echo "This script is for Termux on Android; elsewhere use: pip install ." >&2
    exit 1
fi
cd "$(dirname "$0")"

pkg install -y python clang make rust binutils pkg-config termux-api \
    freetype libffi libjpeg-turbo libsodium libyaml zlib

venv="$HOME/.local/share/waypost"
python -m venv "$venv"
# PyNaCl's bundled libsodium does not build here, and Rust extensions need Android's API level.
ANDROID_API_LEVEL="$(getprop ro.build.version.sdk)" SODIUM_INSTALL=system \
    "$venv/bin/pip" install --constraint constraints.txt .
ln -sf "$venv/bin/waypost" "$PREFIX/bin/waypost"

echo "Installed. Next: waypost init --name NAME --radio tcp://HOST:4403, then waypost service install"
