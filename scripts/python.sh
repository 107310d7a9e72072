# shellcheck shell=bash disable=SC2154
# Part of ./dev: the commands that are written in Python, and the environment that holds their packages.

readonly python_dir=$build_dir/python
# What building and testing the Python package takes.
readonly python_packages=(nanobind==3.1.0 numpy==2.2.6 pytest==9.2.0)

# Each argument is PACKAGE==VERSION.
install_python() {
    local wanted missing=()
    if [[ ! -x $python_dir/bin/pip ]]; then
        python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
        python3 -m venv "$python_dir" || return
    fi
    for wanted; do
        compgen -G "$python_dir/lib/*/site-packages/${wanted/==/-}.dist-info" >/dev/null || missing+=("$wanted")
    done
    ((${#missing[@]})) || return 0
    echo "dev: installing ${missing[*]} into $python_dir, with pip" >&2
    "$python_dir/bin/pip" install --quiet --disable-pip-version-check "${missing[@]}"
}

install_python_headers() {
    [[ -e $(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] || install_packages python3-dev
}

# configure_with_python PRESET DIRECTORY [OPTION...]
configure_with_python() {
    check_tools
    require_version Python 3.10 "$(python3 -c 'import platform; print(platform.python_version())')"
    install_python_headers
    install_python "${python_packages[@]}" || return
    configure "$@" -DSLUICE_BUILD_PYTHON=ON -DPython_EXECUTABLE="$(realpath "$python_dir")/bin/python"
}

# The version of libclang is fixed, because it decides how the baseline spells types.
interface() {
    install_packages clang:clang binutils:nm
    install_python libclang==18.1.1
    build default "$build_dir" bin/sluice
    local cuda_bin
    cuda_bin=$(sed -n 's/^CUDAToolkit_BIN_DIR:PATH=//p' "$build_dir/CMakeCache.txt")
    "$python_dir/bin/python" -B scripts/interface/main.py "$build_dir" "$cuda_bin/../include" "$@"
}

plots() {
    install_python matplotlib==3.9.2
    "$python_dir/bin/python" -B perf/plot.py "$@"
}
