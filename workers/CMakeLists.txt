sluice_layer(workers
    FOLDERS base driver stream issue device
    SOURCES
        base/log.cpp
        base/threading/job_thread.cpp
        base/threading/copy_thread.cpp
        base/threading/thread_pool.cpp
        base/trace/event.cpp
        base/trace/json.cpp
        base/trace/nvtx.cpp
        base/trace/recorder.cpp
        base/trace/trace.cpp
        base/trace/trace_file.cpp
        device/rest.cpp
        device/suspects.cpp
        device/waiting.cpp
        device/worker.cpp
        device/worker_loop.cpp
        device/worker_set.cpp
        driver/context.cpp
        driver/direct.cpp
        driver/driver.cpp
        driver/launch_parameters.cpp
        driver/transfer.cpp
        issue/batch_builder.cpp
        issue/copy_kernels/copy_kernels.cpp
        issue/executor.cpp
        issue/graphs/graph.cpp
        issue/graphs/graph_step.cpp
        issue/graphs/graph_store.cpp
        issue/queue_credits.cpp
        issue/releaser.cpp
        issue/retirer.cpp
        issue/steps/copies.cpp
        issue/steps/downloads.cpp
        issue/steps/launch_many.cpp
        issue/steps/loan.cpp
        issue/steps/waits.cpp
        issue/stream_trace.cpp
        issue/timestamps.cpp
        stream/branches.cpp
        stream/completion.cpp
        stream/groups.cpp
        stream/intake.cpp
        stream/issue_right.cpp
        stream/failure_log.cpp
        stream/progress.cpp
        stream/queue/command_queue.cpp
        stream/staging/chunk_pool.cpp
        stream/staging/feed.cpp
        stream/staging/host_copy.cpp
        stream/staging/staging.cpp
        stream/timeline.cpp
        stream/waived_waits.cpp
    PUBLIC sluice::ir sluice::cuda_headers Threads::Threads
    PRIVATE concurrentqueue::concurrentqueue spdlog::spdlog_header_only ${CMAKE_DL_LIBS})
add_subdirectory(base/platform)
if(SLUICE_HOOKS)
    target_compile_definitions(sluice_workers PUBLIC SLUICE_HOOKS)
endif()

sluice_add_kernels(mover SOURCE issue/copy_kernels/kernels.cu FORMATS cubin portable.ptx)
sluice_embed_kernels(sluice_workers mover)
