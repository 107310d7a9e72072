# shellcheck shell=bash disable=SC2154
# Part of ./dev: gathers what was built, for other machines.

readonly bundle_limit_mb=50

bundle() {
    build default "$build_dir"
    local bundle=$build_dir/bundle size_mb
    rm -rf "$bundle"
    mkdir "$bundle"
    tar -C "$build_dir" --exclude='*.a' -c bin lib | tar -C "$bundle" -x
    cp tests/run-suite "$bundle"
    find "$bundle/bin" "$bundle/lib" -type f \( -executable -o -name '*.so*' \) ! -name '*.sh' ! -name '*.py' \
        -exec strip --strip-unneeded {} +
    size_mb=$(du -s --apparent-size --block-size=1MB "$bundle" | cut -f1)
    ((size_mb < bundle_limit_mb)) || fail "$bundle takes $size_mb MB, and the limit is $bundle_limit_mb MB."
    echo "$bundle takes $size_mb MB. Copy it anywhere, and run its run-suite or what is in its bin."
}

package() {
    install_packages dpkg-dev:dpkg-shlibdeps file:file
    local packages=$build_dir/packages directory
    build default "$build_dir" sluice_installed
    build windows "$build_dir/windows" sluice_installed
    rm -rf "$packages"
    for directory in "$build_dir" "$build_dir/windows"; do
        cpack --config "$directory/CPackConfig.cmake" -B "$(realpath -m "$packages")" >/dev/null
    done
    rm -rf "$packages/_CPack_Packages"
    printf '%s\n' "$packages"/*
}
