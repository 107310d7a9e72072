# shellcheck shell=bash
# Part of ./dev: finds or installs what the other parts need.

# Each argument is PACKAGE, or PACKAGE:PROGRAM where that program will do from any source.
install_packages() {
    local wanted missing=() as_root=()
    for wanted; do
        if [[ $wanted == *:* ]]; then
            command -v "${wanted#*:}" >/dev/null || missing+=("${wanted%:*}")
        elif [[ $(dpkg-query -W -f '${db:Status-Status}' "$wanted" 2>/dev/null) != installed ]]; then
            missing+=("$wanted")
        fi
    done
    ((${#missing[@]})) || return 0

    if ! command -v apt-get >/dev/null; then
        echo "dev: packages are installed only on Debian and Ubuntu." \
            "If the next step fails, install this system's equivalents of: ${missing[*]}" >&2
        return 0
    fi
    if ((EUID != 0)); then
        command -v sudo >/dev/null || fail "there is no sudo; as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    echo "dev: installing ${missing[*]}, with ${as_root[*]:+sudo }apt-get" >&2
    # One unreachable source fails the update, though the others may have all that is needed.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# require_version NAME LEAST FOUND
require_version() {
    printf '%s\n' "$2" "$3" | sort -CV || fail "$1 $3 is too old; install $2 or later."
}

# Before anything is installed, so that a machine that cannot build is left as it was.
check_tools() {
    command -v nvcc >/dev/null || PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
    command -v nvcc >/dev/null ||
        fail "nvcc was not found. Install the CUDA Toolkit, 12.4 or later (no GPU is needed)," \
            "and put its bin directory on PATH or set CUDA_HOME."
    require_version "The CUDA Toolkit" 12.4 "$(nvcc --version | grep -oP 'release \K[0-9.]+')"
    if command -v cmake >/dev/null; then require_version CMake 3.25 "$(cmake --version | awk 'NR == 1 { print $3 }')"; fi
    local compiler=${CXX:-c++}
    if command -v "$compiler" >/dev/null; then require_version "The compiler $compiler" 12 "$("$compiler" -dumpversion)"; fi
}
