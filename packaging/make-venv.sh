#!/bin/sh
# make-venv.sh FOLDER VERSION [PYTHON]: see that FOLDER is a virtual environment of that Python.
# One that another Python made is rebuilt. Where no such Python is installed, one is downloaded.
set -eu
folder=$1 version=$2 named=${3:-}
export PYENV_VERSION="$version"  # pyenv's shims refuse a version that is not selected

version_of() { "$1" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null; }
fail() { echo "$*" >&2; exit 1; }

download() {
    (
        cd /  # here pyenv does not follow .python-version, whose Python is the one that is missing
        env -u PYENV_VERSION python3 -m venv --clear "$1/installer"
    ) &&
        "$1/installer/bin/pip" install --quiet py-rattler &&
        "$1/installer/bin/python" "$(dirname "$0")/conda_prefix.py" "$1/$version" "python=$version"
}

if [ -n "$named" ]; then
    version=$(unset PYENV_VERSION; version_of "$named") || fail "Cannot run $named."
    unset PYENV_VERSION
fi
[ "$(version_of "$folder/bin/python")" != "$version" ] || exit 0

downloads=$PWD/.pythons
downloaded=$downloads/$version/bin/python
for python in "$named" "python$version" "$(uv python find --system "$version" 2>/dev/null)" "$downloaded"; do
    [ "$(version_of "$python")" != "$version" ] || break
done
if [ "$(version_of "$python")" != "$version" ]; then
    echo "Downloading Python $version into .pythons ..."
    mkdir -p "$downloads"
    download "$downloads" >"$downloads/log" 2>&1 ||
        fail "Install Python $version with its venv module: it could not be downloaded (.pythons/log says why)."
fi
"$python" -m venv --clear "$folder" ||
    { rm -f "$folder/bin/python"; fail "Install the venv module of Python $version (python$version-venv)."; }
