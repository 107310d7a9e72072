# shellcheck shell=bash disable=SC2154
# Part of ./dev: runs the fuzzers.

# fuzz [SECONDS]: for that long each. What they have learnt, and any input that fails, stay in build/fuzz.
fuzz() {
    local directory=$build_dir/fuzz name
    install_packages clang:clang++ libclang-rt-dev
    build fuzz "$directory" fuzz-calls fuzz-settings
    for name in settings calls; do
        mkdir -p "$directory/corpus/$name"
        setarch -R "$directory/bin/fuzz-$name" -max_total_time="${1:-120}" -timeout=30 -max_len=2048 -len_control=0 \
            -artifact_prefix="$directory/" -verbosity=0 -print_funcs=0 -print_final_stats=1 "$directory/corpus/$name"
    done
}
