# shellcheck shell=bash disable=SC2154
# Part of ./dev: the commands that are written in Python, and the environment that holds their packages.

readonly python_dir=$build_dir/python

# Each argument is PACKAGE==VERSION.
install_python() {
    local wanted
    if [[ ! -x $python_dir/bin/pip ]]; then
        python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
        python3 -m venv "$python_dir" || return
    fi
    for wanted; do
        compgen -G "$python_dir/lib/*/site-packages/${wanted/==/-}.dist-info" >/dev/null ||
            "$python_dir/bin/pip" install --quiet --disable-pip-version-check "$wanted" || return
    done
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
