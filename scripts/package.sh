# shellcheck shell=bash disable=SC2154
# Part of ./dev: gathers what was built, for other machines.

readonly bundle_limit_mb=60
readonly packages=$build_dir/packages
readonly oldest_glibc=2.28

bundle() {
    build default "$build_dir"
    local bundle=$build_dir/bundle size_mb
    rm -rf "$bundle"
    mkdir "$bundle"
    tar -C "$build_dir" --exclude='*.a' -c bin lib | tar -C "$bundle" -x
    cp tests/run-suite "$bundle"
    cp -r tests/python "$bundle"
    find "$packages" -name '*.whl' -exec cp {} "$bundle" \; 2>/dev/null || true
    find "$bundle/bin" "$bundle/lib" -type f \( -executable -o -name '*.so*' \) ! -name '*.sh' ! -name '*.py' \
        -exec strip --strip-unneeded {} +
    size_mb=$(du -s --apparent-size --block-size=1MB "$bundle" | cut -f1)
    ((size_mb < bundle_limit_mb)) || fail "$bundle takes $size_mb MB, and the limit is $bundle_limit_mb MB."
    echo "$bundle takes $size_mb MB. Copy it anywhere, and run its run-suite or what is in its bin."
}

# Sets portable_options, for a build that runs with an old C library and brings its own C++ one.
use_portable_compiler() {
    check_tools
    local tools
    tools=$(realpath -m "$build_dir/portable/tools")
    if [[ ! -d $tools ]]; then
        command -v micromamba >/dev/null || fail "packages are built with conda-forge's GCC: install micromamba."
        echo "dev: installing GCC 12 and glibc $oldest_glibc from conda-forge into $tools" >&2
        micromamba create --quiet --yes --prefix "$tools" --channel conda-forge gxx_linux-64=12 "sysroot_linux-64=$oldest_glibc"
        # Or each program would look for libraries there.
        sed -i -E 's/-rpath [^ }]+//' "$tools"/lib/gcc/*/*/specs
    fi
    local linking='-static-libstdc++ -pthread -Wl,--exclude-libs,ALL,--gc-sections,--enable-new-dtags'
    portable_options=(
        "-DCMAKE_C_COMPILER=$tools/bin/x86_64-conda-linux-gnu-gcc" "-DCMAKE_CXX_COMPILER=$tools/bin/x86_64-conda-linux-gnu-g++"
        -DCMAKE_{EXE,SHARED,MODULE}_LINKER_FLAGS="$linking" -DSLUICE_{BUILD_{TESTS,EXAMPLES,BENCHMARKS},WERROR}"=OFF")
}

# check_portable DIRECTORY
check_portable() {
    local needs
    needs=$(find "$1" -type f \( -executable -o -name '*.so*' -o -name '*.host' \) -exec objdump -p {} + 2>/dev/null || true)
    if grep -E 'NEEDED +libstdc|PATH .*[ :]/' <<<"$needs"; then fail "a file under $1 has that need."; fi
    local newest
    newest=$(grep -oP 'GLIBC_\K[0-9.]+' <<<"$needs" | sort -V | tail -n 1)
    printf '%s\n' "$newest" "$oldest_glibc" | sort -CV || fail "a file under $1 needs glibc $newest."
}

# check_installed WHAT_PIP_INSTALLS
# In a subshell, for its trap.
check_installed() (
    build default "$build_dir" test_kernels typed_kernels
    kernels=$(realpath "$build_dir/lib/kernels")
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cp -r tests/python "$scratch/tests"
    cd "$scratch" || exit
    python3 -m venv environment
    environment/bin/pip install --quiet --disable-pip-version-check "$1" pytest
    environment/bin/sluice demo --frames 30
    SLUICE_DRIVER=host environment/bin/sluice run environment/bin/python -c 'import sluice; sluice.devices()'
    SLUICE_TEST_KERNELS=$kernels environment/bin/python -m pytest --quiet tests
)

wheel() {
    use_portable_compiler
    configure_with_python default "$build_dir"
    local made=$build_dir/portable/made option settings=()
    # Debian's pyconfig.h includes one from among the system's headers.
    for option in "${portable_options[@]}" '-DCMAKE_CXX_FLAGS=-idirafter /usr/include' '-DCMAKE_C_FLAGS=-idirafter /usr/include'; do
        settings+=("--config-settings=cmake.define.${option#-D}")
    done
    rm -rf "$made" "$packages"/*.whl
    mkdir -p "$packages"
    install_python wheel==0.45.1
    CMAKE_BUILD_PARALLEL_LEVEL=$jobs "$python_dir/bin/pip" wheel --quiet --disable-pip-version-check --no-deps \
        --wheel-dir "$made" --config-settings=build-dir="$build_dir/portable/{wheel_tag}" "${settings[@]}" .
    "$python_dir/bin/wheel" unpack --dest "$made" "$made"/*.whl >/dev/null
    check_portable "$made"
    "$python_dir/bin/wheel" tags --remove --platform-tag "manylinux_${oldest_glibc/./_}_x86_64" "$made"/*.whl >/dev/null
    mv "$made"/*.whl "$packages"
    check_installed "$(realpath "$packages"/*.whl)"
}

package() {
    use_portable_compiler
    install_packages dpkg-dev:dpkg-shlibdeps file:file
    local linux=$build_dir/portable/linux directory
    rm -rf "$packages"
    wheel
    configure default "$linux" "${portable_options[@]}"
    cmake --build "$linux" --parallel "$jobs" --target sluice_installed
    build windows "$build_dir/windows" sluice_installed
    for directory in "$linux" "$build_dir/windows"; do
        cpack --config "$directory/CPackConfig.cmake" -B "$(realpath -m "$packages")" >/dev/null
    done
    check_portable "$packages/_CPack_Packages/Linux/TGZ"
    rm -rf "$packages/_CPack_Packages"
    printf '%s\n' "$packages"/*
}
