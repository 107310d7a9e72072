sluice_layer(workers
    SOURCES
        chains/chain.cpp
        chains/chain_store.cpp
        chains/chaining.cpp
        completion.cpp
        driver/context.cpp
        driver/direct.cpp
        driver/driver.cpp
        driver/launch_parameters.cpp
        driver/transfer.cpp
        executor.cpp
        log.cpp
        mover/mover.cpp
        queue/command_queue.cpp
        releaser.cpp
        rest.cpp
        retirer.cpp
        staging/chunk_pool.cpp
        staging/feed.cpp
        staging/host_copy.cpp
        staging/staging.cpp
        steps/copies.cpp
        steps/downloads.cpp
        steps/errands.cpp
        steps/launch_many.cpp
        steps/loan.cpp
        steps/waits.cpp
        threading/job_thread.cpp
        threading/porter.cpp
        threading/thread_pool.cpp
        timeline/branches.cpp
        timeline/errands.cpp
        timeline/groups.cpp
        timeline/ledger.cpp
        timeline/suspects.cpp
        timeline/timeline.cpp
        timeline/waived_waits.cpp
        timestamps.cpp
        trace/event.cpp
        trace/json.cpp
        trace/nvtx.cpp
        trace/recorder.cpp
        trace/stream_trace.cpp
        trace/trace.cpp
        trace/trace_file.cpp
        turn.cpp
        worker.cpp
        worker_loop.cpp
        worker_set.cpp
    PUBLIC sluice::ir sluice::cuda_headers Threads::Threads
    PRIVATE concurrentqueue::concurrentqueue spdlog::spdlog_header_only ${CMAKE_DL_LIBS})
add_subdirectory(platform)
if(SLUICE_HOOKS)
    target_compile_definitions(sluice_workers PUBLIC SLUICE_HOOKS)
endif()

sluice_add_kernels(mover SOURCE mover/kernels.cu FORMATS cubin portable.ptx)
sluice_embed_kernels(sluice_workers mover)
