#!/usr/bin/env bash
# Runs unmodified programs plain, as `sluice run` does, and with the stand-in preloaded, forced and slowed,
# and compares them.
# It expects the programs beside it, and lib/ beside its directory.
#
#   compare-shim.sh host|cuda [PART...]
#
# The parts are driver, lone, any_thread, direct, finding, pacing, plugin, unbatched and, on the host, each, tapped and off; on a GPU also
# static, shared, per_thread, libraries, python and unseen. The status is 77 if cuda is asked for and there is no GPU.
# The part stress, long random programs from a random seed, runs only when it is named.
set -uo pipefail

bin=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
lib=$(realpath "$bin/../lib")
backend=${1:-}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
limit=40
compared=0
failed=0

unset SLUICE_SHIM SLUICE_BATCHING SLUICE_DELAY SLUICE_ANY_THREAD SLUICE_REPORT SLUICE_DRIVER
# A preloaded library comes before the sanitizer's, and the programs abandon work on purpose.
export ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0
# What `sluice run` sets, and the other way in.
audited=("LD_AUDIT=$lib/sluice/libsluice_auditor.so" SLUICE_REPORT=1)
shim=("LD_PRELOAD=$lib/sluice/libcuda.so.1" SLUICE_REPORT=1)
forced=(SLUICE_SHIM=force SLUICE_BATCHING=force SLUICE_DELAY=300)
plain=()
# With a single core, the shim queues only if it is forced to.
cores=$(nproc)
warm=()
((cores == 1)) || warm=(SLUICE_TEST_WARM=1)

case $backend in
host)
    ln -s "$lib/libsluice_host_driver.so" "$scratch/libcuda.so.1"
    ln -s libcuda.so.1 "$scratch/libcuda.so"
    plain=("LD_LIBRARY_PATH=$scratch")
    shim+=(SLUICE_DRIVER=host "${plain[@]}")
    parts=(driver lone each tapped any_thread direct finding off pacing plugin unbatched)
    ;;
cuda) parts=(driver lone any_thread direct finding pacing plugin unbatched static shared per_thread libraries python unseen) ;;
*)
    echo "usage: $0 host|cuda [PART...]" >&2
    exit 2
    ;;
esac
(($# > 1)) && parts=("${@:2}")

# run NAME [VARIABLE=VALUE...] COMMAND...: leaves NAME.out, which ends with the status, and NAME.err.
run() {
    timeout --kill-after=2 "$limit" env "${@:2}" >"$scratch/$1.out" 2>"$scratch/$1.err"
    status=$?
    echo "status $status" >>"$scratch/$1.out"
}

# fail NAME REASON
fail() {
    failed=$((failed + 1))
    echo "FAIL  $title, $1: $2"
    tail -n 4 "$scratch/$1.out"
    head -n 20 "$scratch/$1.err"
    return 1
}

run_plain() {
    run plain "${plain[@]}" "$@"
    [[ $backend == cuda ]] || return 0
    if ((status == 77)) || grep -q 'libcuda.so.1: cannot open' "$scratch/plain.err"; then
        echo "SKIPPED: there is no GPU, or $title lacks its packages"
        exit $((failed > 0 ? 1 : 77))
    fi
}

# same_as_plain NAME
same_as_plain() {
    compared=$((compared + 1))
    diff "$scratch/plain.out" "$scratch/$1.out" >"$scratch/diff" && return
    fail "$1" "the output differs from the plain run's"
    head -n 12 "$scratch/diff"
    return 1
}

# has_counts NAME LEAST_QUEUED LEAST_BATCHED: leaves the report's line in `counts`.
has_counts() {
    local pattern='^sluice: queued ([0-9]+) commands, batched ([0-9]+), sent ([0-9]+) direct'
    counts=$(grep -E "$pattern" "$scratch/$1.err" | tail -n 1)
    [[ $counts =~ $pattern ]] && ((BASH_REMATCH[1] >= $2 && BASH_REMATCH[2] >= $3))
}

# counted NAME LEAST_QUEUED LEAST_BATCHED
counted() {
    if has_counts "$@"; then
        echo "ok    $title, $1: ${counts#sluice: }"
    else
        fail "$1" "at least $2 commands should have been queued, and $3 batched"
    fi
}

# run_unforced NAME LEAST_QUEUED LEAST_BATCHED [VARIABLE=VALUE...] COMMAND...
# The shim times its runs, and rightly stands back while the machine is busy. So every try must give the plain run's
# output, and one of them the counts.
run_unforced() {
    local least=("$((cores > 1 ? $2 : 0))" "$((cores > 1 ? $3 : 0))")
    for _ in 1 2 3 4 5; do
        run "$1" "${plain[@]}" "${audited[@]}" "${@:4}"
        same_as_plain "$1" || return
        has_counts "$1" "${least[@]}" && break
    done
    counted "$1" "${least[@]}"
}

# compare LEAST_QUEUED LEAST_BATCHED PROGRAM SCENARIO...
# Whether batching pays is the shim's choice unless it is forced.
compare() {
    local command=("$bin/$3" "${@:4}")
    title=${*:3}
    run_plain "${command[@]}"
    ((status == 0)) || fail plain "the program fails without the shim" || return
    run_unforced shim "$1" 0 "${warm[@]}" "${command[@]}"
    run forced "${shim[@]}" "${forced[@]}" "${command[@]}"
    same_as_plain forced && counted forced "$1" "$2"
}

any_thread() {
    local command=("$bin/shim-driver" any_thread)
    title=any_thread
    run_plain "${command[@]}"
    grep -q 'cuMemAlloc.*got 201' "$scratch/plain.out" || fail plain "expected an invalid context"
    run without "${shim[@]}" "${command[@]}"
    same_as_plain without
    run with "${shim[@]}" "${forced[@]}" SLUICE_ANY_THREAD=1 "${command[@]}"
    ((status == 0)) || fail with "the option should make the program work" || return
    counted with 100 0
}

off() {
    title=off
    run_plain "$bin/shim-driver" all
    run off "${shim[@]}" SLUICE_REPORT=0 SLUICE_SHIM=off "$bin/shim-driver" all
    same_as_plain off && warns off "SLUICE_SHIM is off"
    run absent "${plain[@]}" "${audited[@]}" SLUICE_REPORT=0 SLUICE_DEVICES=9 "$bin/shim-driver" short_runs
    warns absent "the devices setting"
    run misspelt "${plain[@]}" "${shim[@]}" SLUICE_WAKE=fast "$bin/shim-driver" all
    same_as_plain misspelt && warns misspelt "SLUICE_WAKE cannot be"
}

# never_queues NAME VARIABLE=VALUE
never_queues() {
    run "$1" "${shim[@]}" "${forced[@]}" "$2" "$bin/shim-driver" floods event_order
    same_as_plain "$1" || return
    grep -Eq '^sluice: queued 0 .* sent [0-9]{4,} direct' "$scratch/$1.err" || fail "$1" "all should go direct"
    warns "$1" "${2%=*}"
}

direct() {
    title=direct
    run_plain "$bin/shim-driver" floods event_order
    never_queues blocking CUDA_LAUNCH_BLOCKING=1
    never_queues one_connection CUDA_DEVICE_MAX_CONNECTIONS=1
    [[ $backend == cuda ]] || never_queues no_worker SLUICE_DEVICES=cuda:1
}

# With no driver named, the stand-in comes first under the real one's name, both loaded and on the search path.
finding() {
    local path=$lib/sluice:$scratch${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
    title=finding
    run_plain "$bin/shim-driver" floods lookup
    run preloaded "${shim[@]:0:2}" SLUICE_SHIM=force "LD_LIBRARY_PATH=$path" "$bin/shim-driver" floods lookup
    same_as_plain preloaded && counted preloaded 100 0
    run searched SLUICE_REPORT=1 SLUICE_SHIM=force "LD_LIBRARY_PATH=$path" "$bin/shim-driver" floods lookup
    same_as_plain searched && counted searched 100 0
    [[ ! -e $lib/libcuda.so.1 ]] || fail searched "the stand-in should not lie beside the other libraries"
}

# A kernel that CUPTI sees and the shim does not has come through the driver's private tables, past the queue.
unseen() {
    local kernels
    title=unseen
    run_plain "$bin/shim-driver" lookup
    run blocking "${shim[@]}" CUDA_LAUNCH_BLOCKING=1 "$bin/shim-python.py" kernels
    ((status != 77)) || exit $((failed > 0 ? 1 : 77))
    compared=$((compared + 1))
    kernels=$(head -n 1 "$scratch/blocking.out")
    if ((status == 0 && kernels > 1000)) && grep -q ", $kernels of them launches" "$scratch/blocking.err"; then
        echo "ok    unseen: all $kernels kernels came through the shim"
    else
        fail blocking "the shim should have seen a launch for each of CUPTI's kernels"
    fi
}

pacing() {
    title=pacing
    run_plain "$bin/shim-driver" short_runs
    says plain $'short_runs\ndone' && run_unforced short_runs 100 5 "$bin/shim-driver" short_runs
    run blocking_waits "${plain[@]}" "${audited[@]}" "$bin/shim-driver" blocking_waits
    says blocking_waits $'blocking_waits\ndone' || return
    grep -q '^sluice: queued 0 ' "$scratch/blocking_waits.err" || fail blocking_waits "nothing should be queued"
}

# reports PATTERN: of the last forced run.
reports() { grep -Eq "$1" "$scratch/forced.err" || fail forced "the report should match '$1'"; }

# Each needs a process that has had one context only.
lone() {
    local scenario
    for scenario in flags sizes pitched symbols many_uploads random_alone; do
        compare 100 50 shim-driver "$scenario" && reports 'batched [0-9]{2,} small copies'
    done
    compare 100 50 shim-driver upload_waits fills_do_not_wait new_stream unflushed read_fault
    compare 100 50 shim-driver download_before_stream
    compare 100 50 shim-driver read_before_stream
    for scenario in per_thread_flood per_thread_alone fork_and_join beside_capture overtaking; do
        compare 1000 500 shim-driver "$scenario"
    done
    compare 100 50 shim-driver other_stream_last
    compare 1000 500 shim-driver cluster_graphs
    compare 0 0 shim-driver large_copies && reports 'staged [56] large'
    compare 0 0 shim-driver freed_block next_owner free_waits all_memory held_after_free && reports 'reused [0-9]{2} '
    compare 0 0 shim-driver idle_blocks && reports 'reused 1 '
    compare 0 0 shim-driver buffer_id && { ! grep -q reused "$scratch/forced.err" || fail forced "nothing should be kept"; }
}

# says NAME LINE
says() {
    compared=$((compared + 1))
    [[ $(<"$scratch/$1.out") == "$2"$'\n'"status 0" ]] || fail "$1" "expected '$2'"
}

# warns NAME REASON
warns() {
    (($(grep -c "^sluice: the shim is not active: $2" "$scratch/$1.err") == 1)) || fail "$1" "expected '$2', once"
}

unbatched() {
    title=unbatched
    run_plain "$bin/shim-driver" texture_reference
    run forced "${shim[@]}" "${forced[@]}" "$bin/shim-driver" texture_reference
    same_as_plain forced && counted forced 100 0 || return
    grep -q 'commands, batched 0,' "$scratch/forced.err" || fail forced "nothing should be batched"
}

# These have no plain run: they check for themselves what the shim does.
tapped() {
    local scenario settings=("${shim[@]}" SLUICE_SHIM=force SLUICE_BATCHING=off
        "SLUICE_DRIVER=$lib/libshim_tapped_driver.so" "SLUICE_TAP_DRIVER=$lib/libsluice_host_driver.so")
    title=tapped
    for scenario in $(env "${settings[@]}" "$bin/shim-tapped" --list-own 2>/dev/null); do
        run "$scenario" "${settings[@]}" "$bin/shim-tapped" "$scenario"
        says "$scenario" "$scenario"$'\n'done && counted "$scenario" 50 0
    done
    for scenario in overfull_launches overfull_downloads overfull_arguments overfull_mixed; do
        run "$scenario" "${settings[@]}" CUDA_SCALE_LAUNCH_QUEUES=0.25x "$bin/shim-tapped" "$scenario"
        says "$scenario" "$scenario"$'\n'done && counted "$scenario" 50 0
    done
}

plugin() {
    local command=("$bin/shim-plugin-host" "$lib/libshim_plugin.so") settings=("${plain[@]}" "${shim[@]:1}")
    title=plugin
    run_plain "$bin/shim-driver" lookup
    run too_late "${settings[@]}" LD_PRELOAD=libcuda.so.1 "${command[@]}"
    says too_late "active 0" && warns too_late "the real driver was loaded first"
    run both "${settings[@]}" "LD_PRELOAD=libcuda.so.1 $lib/sluice/libcuda.so.1" "$bin/shim-driver" lookup
    same_as_plain both && warns both "the real driver was loaded first"
    if [[ $backend == host ]]; then
        run linked "${settings[@]}" "${command[@]}"
        says linked "active 1"
        ! grep -q "not active" "$scratch/linked.err" || fail linked "nothing should be said"
    else
        run linked "${settings[@]}" "${command[@]}" compute
        says linked "active 1, right 1, workers 1" && counted linked 4000 0
    fi
}

# A process can end in only one way, so the programs share the endings out.
for part in "${parts[@]}"; do
    case $part in
    driver) compare 5000 1000 shim-driver all exit ;;
    each)
        for scenario in $(env "${plain[@]}" "$bin/shim-driver" --list) exit fault; do
            compare 50 0 shim-driver "$scenario"
        done
        ;;
    any_thread | direct | finding | lone | off | pacing | plugin | tapped | unbatched | unseen) "$part" ;;
        stress)
        SLUICE_TEST_SEED=${SLUICE_TEST_SEED:-$SRANDOM} SLUICE_TEST_PROGRAMS=${SLUICE_TEST_PROGRAMS:-20} limit=600 \
            compare 5000 1000 shim-driver random_alone random_long
        ;;
    static) compare 5000 1000 shim-static random_alone all fault ;;
    shared) compare 5000 1000 shim-shared all exit ;;
    per_thread) compare 5000 1000 shim-per-thread random_alone all fault ;;
    libraries) compare 1000 100 shim-libraries cublas cufft thrust dynamic_parallelism ;;
    python) compare 1000 100 shim-python.py ;;
    *)
        echo "there is no part '$part'" >&2
        exit 2
        ;;
    esac
done

echo "$compared runs compared with plain ones, $failed failed"
((compared > 0 && failed == 0))
