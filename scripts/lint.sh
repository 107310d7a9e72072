# shellcheck shell=bash disable=SC2154
# Part of ./dev: checks and formats the sources.

# The files named, or else all of the project's, one to a line.
project_files() {
    if (($#)); then
        realpath -e --relative-to=. "$@"
    else
        find dev .ci ./*.md api docs emulator examples ir perf runtime scripts tests workers -type f | sort
    fi
}

only_sources() { grep -E '\.(c|h|cpp|hpp|cu|cuh)$' || true; }

only_scripts() {
    local file
    while read -r file; do
        if grep -Iq -m1 -E '^(#!.*\b(ba)?sh$|# shellcheck shell=)' "$file"; then echo "$file"; fi
    done
}

# host_compiled DIRECTORY
# Headers are checked through the files that include them. A source that only nvcc compiles is left out, because
# clang-tidy cannot parse the toolkit's device headers, and so are the embedded images, which exist only after a build.
host_compiled() {
    awk -F'"' '$2 == "command" { host = $0 !~ /nvcc |\.S"|\/embedded\/|nanobind[-a-z0-9]*\.dir/ } $2 == "file" && host && !seen[$4]++ { print $4 }' \
        "$1/compile_commands.json" | xargs -d '\n' realpath -m --relative-to=.
}

# Prints only findings, and each file's in one piece. Versions before 22 also check system headers, in twice the time.
tidy_one() {
    local output
    output=$(clang-tidy-22 --quiet --config-file=.clang-tidy -p "$@" 2>&1) && return 0
    grep -v ' generated\.$' <<<"$output"
    return 1
}

# Most of clang-tidy's time goes into parsing system headers, so with no file named it reads each target's sources as one.
# The files of a target therefore cannot reuse a private name.
tidy() {
    local directory=$build_dir/files units options=()
    if (($#)); then
        configure_with_python default "$directory" -DCMAKE_UNITY_BUILD=OFF || return
        units=$(project_files "$@" | grep -Fx -f <(host_compiled "$directory")) || return 0
    else
        directory=$build_dir/lint
        configure_with_python lint "$directory" -DSLUICE_HOOKS=ON || return
        units=$(host_compiled "$directory")
        options=(--checks=-bugprone-suspicious-include)
    fi
    export -f tidy_one
    xargs -r -d '\n' -n 1 -P "$jobs" bash -c 'tidy_one "$@"' tidy "$directory" "${options[@]}" <<<"$units"
}

# Clang does not find Debian's mingw-w64 C++ headers by itself, so it is told where the compiler has them.
tidy_windows() {
    local directory=$build_dir/windows units headers
    units=$(project_files "$@" | grep -E '/windows/.*\.cpp$') || return 0
    configure windows "$directory" || return
    headers=$(x86_64-w64-mingw32-g++-posix -print-file-name=include)/c++
    export -f tidy_one
    xargs -r -d '\n' -n 1 -P "$jobs" bash -c 'tidy_one "$@"' tidy "$directory" \
        --extra-arg={--target=x86_64-w64-mingw32,-isystem"$headers",-isystem"$headers/x86_64-w64-mingw32"} <<<"$units"
}

# Tests need no type annotations, so mypy leaves them out.
lint_python() {
    (($#)) || return 0
    local tools=$python_dir
    install_python ruff==0.6.9 mypy==1.18.2 "${python_packages[@]}" || return
    "$tools/bin/ruff" check --quiet --no-cache "$@" && "$tools/bin/ruff" format --quiet --no-cache --diff "$@" || return
    printf '%s\n' "$@" | { grep -v '^tests/' || true; } |
        xargs -r -d '\n' "$tools/bin/mypy" --no-error-summary --cache-dir "$tools/cache"
}

lint() {
    install_packages clang-format:clang-format clang-tidy-22:clang-tidy-22 shellcheck:shellcheck
    local files python_files status=0
    files=$(project_files "$@")
    only_sources <<<"$files" | xargs -r -d '\n' clang-format --dry-run --Werror || status=1
    only_scripts <<<"$files" | xargs -r -d '\n' shellcheck --external-sources || status=1
    mapfile -t python_files < <(grep -E '\.pyi?$' <<<"$files")
    lint_python "${python_files[@]}" || status=1
    { grep '\.md$' <<<"$files" || true; } | xargs -r -d '\n' python3 -B scripts/check_links.py || status=1
    # A path that climbs out of its layer would get past the layers' include roots.
    if only_sources <<<"$files" | xargs -r -d '\n' grep -Hn '^#include "\.\./' | grep -E '^(ir|workers|runtime)/'; then
        echo "dev: include these by their layer's name, not through .." >&2
        status=1
    fi
    tidy "$@" || status=1
    tidy_windows "$@" || status=1
    return "$status"
}

format() {
    install_packages clang-format:clang-format
    project_files "$@" | only_sources | xargs -r -d '\n' clang-format -i
}
