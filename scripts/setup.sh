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
    echo "dev: installing ${missing[*]}" >&2
    # One unreachable source fails the update, though the others may have all that is needed.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

find_toolkit() {
    command -v nvcc >/dev/null || PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
    command -v nvcc >/dev/null ||
        fail "nvcc was not found. Install the CUDA Toolkit, 12.4 or later (no GPU is needed)," \
            "and put its bin directory on PATH or set CUDA_HOME."
}
