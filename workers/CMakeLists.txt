sluice_layer(workers
    FOLDERS base driver stream issue device
    PUBLIC sluice::ir sluice::cuda_headers Threads::Threads
    PRIVATE sluice::concurrentqueue sluice::spdlog ${CMAKE_DL_LIBS})
add_subdirectory(base/platform)
if(SLUICE_HOOKS)
    target_compile_definitions(sluice_workers PUBLIC SLUICE_HOOKS)
endif()

sluice_add_kernels(copy_kernels SOURCE issue/copy_kernels/kernels.cu FORMATS cubin portable.ptx)
sluice_embed_kernels(sluice_workers copy_kernels)
