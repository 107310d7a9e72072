# shellcheck shell=bash disable=SC2154
# Part of ./dev: runs the Windows build's tests under Wine.

# Runs a command with a Wine of the build's own, which has no display and nothing of the user's, and then stops it.
with_wine() {
    local home
    home=$(realpath -m "$build_dir/windows/wine")
    mkdir -p "$home"
    local isolated=(env -u DISPLAY -u WAYLAND_DISPLAY -u XDG_CONFIG_HOME -u XDG_DATA_HOME
        HOME="$home" WINEPREFIX="$home/prefix" WINEARCH=win64 WINEDEBUG=-all
        # It would offer to download the first two, add to the user's menus, and wait in a debugger after a crash.
        'WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe,winedbg.exe=')
    # The tests need no network, and have none where the kernel lets a user arrange that.
    if unshare --map-current-user --net true 2>/dev/null; then isolated+=(unshare --map-current-user --net); fi
    # Wine's services are started first, or they would hold the first test's output open.
    # shellcheck disable=SC2016
    "${isolated[@]}" bash -ec '
        mkdir -p "$WINEPREFIX"
        trap "wineserver --kill || true" EXIT
        { wineserver --persistent && wine wineboot; } >"$HOME/start.log" 2>&1 </dev/null ||
            { cat "$HOME/start.log" >&2; exit 1; }
        "$@"' with_wine "$@"
}

test_windows() {
    install_packages wine:wine wine64
    build windows "$build_dir/windows"
    # shellcheck disable=SC2034
    launcher=(with_wine)
    run_tests "$build_dir/windows" --label-exclude stress "$@"
}
