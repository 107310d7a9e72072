# shellcheck shell=bash disable=SC2154
# Part of ./dev: shows that the tests can fail, by breaking one mechanism at a time in a copy of the sources.

# mutant NAME FILE ORIGINAL BROKEN TARGETS TEST
# TEST, a ctest name, has to pass as the file is and to fail with BROKEN in place of ORIGINAL.
mutant() {
    local name=$1 file=$mutant_tree/$2 original=$3 broken=$4 test=$6 text targets
    read -ra targets <<<"$5"
    [[ $name =~ $mutant_pattern ]] || return 0
    local objects=$mutant_tree/build log=$mutant_tree/$name.log
    # A hang counts as a failure.
    local run=(timeout 100 ctest --test-dir "$objects" --output-on-failure --no-tests=error --tests-regex "^$test\$")
    text=$(<"$file")
    [[ $text == *"$original"* ]] || fail "$2 no longer has the line that the mutant $name breaks."

    cmake --build "$objects" --parallel "$jobs" --target "${targets[@]}" >"$log" || fail "see $log."
    "${run[@]}" >"$log" 2>&1 || fail "$test fails with nothing broken: see $log."
    printf '%s\n' "${text/"$original"/"$broken"}" >"$file"
    cmake --build "$objects" --parallel "$jobs" --target "${targets[@]}" >"$log" || fail "see $log."
    printf '%s\n' "$text" >"$file"
    if "${run[@]}" >"$log" 2>&1; then fail "$test does not notice the mutant $name."; fi
    echo "$name: caught by $test, as $log shows"
}

# mutants [PATTERN]
mutants() {
    mutant_pattern=${1:-}
    mutant_tree=$(realpath -m "$build_dir/mutants")
    mkdir -p "$mutant_tree"
    cp -R CMakeLists.txt CMakePresets.json CHANGELOG.md README.md api cmake docs emulator examples ir runtime tests workers "$mutant_tree"
    (cd "$mutant_tree" && configure hooked build -DSLUICE_WERROR=OFF)

    mutant argument_capture workers/stream/timeline.hpp \
        'draft.attachment = piece.chunk;' \
        'if (piece) piece.chunk->release();' \
        sluice-tests host.batching_off
    mutant early_reuse runtime/memory/memory.cpp \
        'client->after_submitted_work(ir::Free::What::memory, [held = std::move(buffer)] {});' \
        'buffer.reset();' \
        sluice-tests host.batching_off
    mutant stale_node workers/issue/graphs/graph.cpp \
        'nodes_[index].assign(launch);' \
        '' \
        sluice-tests host.batching_force
    mutant ordering workers/stream/issue_right.cpp \
        'for (const Entry& entry : state_->collected) state_->backlog.file(entry);' \
        'std::swap(state_->collected.front().number, state_->collected.back().number);
         for (const Entry& entry : state_->collected) state_->backlog.file(entry);' \
        sluice-tests host.batching_off
    mutant two_holders workers/stream/issue_right.cpp \
        'is_held || is_held.exchange(true);' \
        'is_held.exchange(true) && false;' \
        sluice-tests host.batching_off
    mutant late_copy workers/issue/copy_kernels/run_copier.cpp \
        'std::atomic_ref(offer().open) = number_ + Offer::too_late;' \
        '' \
        sluice-tests host.batching_on
    mutant renewed_loan workers/stream/timeline.hpp \
        ' && number > wanted_through_' \
        '' \
        sluice-tests host.batching_off
    mutant shim_drain api/shim/credits.cpp \
        'is_flushed &= stream->flush(deadline);' \
        ';' \
        hooked-shim host.drain_orderings
    mutant stream_beside_read api/shim/lifetimes.cpp \
        '    await_reads();' \
        '' \
        'shim-driver sluice_shim sluice_auditor bin/sluice' host.shim_lone
    mutant uncounted_calls api/shim/routing.hpp \
        'constexpr std::uint32_t entries_of_small_call = 4;' \
        'constexpr std::uint32_t entries_of_small_call = 0;' \
        'shim-tapped sluice_shim' host.shim_tapped
    mutant last_look workers/device/rest.cpp \
        'return hub_.intake.is_quiet();' \
        'return true;' \
        hooked-tests host.orderings
    mutant wake_up_fence workers/base/threading/doorbell.hpp \
        'asleep_ = announced;' \
        'asleep_.store(announced, std::memory_order_relaxed);' \
        sluice-workers-tests host.workers
}
