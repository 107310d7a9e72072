add_library(sluice_host_driver SHARED
    allocations.cpp
    capture.cpp
    context.cpp
    graph.cpp
    invocation.cpp
    monitor.cpp
    native_library.cpp
    per_thread_stream.cpp
    resources.cpp
    runners.cpp
    stream.cpp
    transfer.cpp
    entries/captures.cpp
    entries/contexts.cpp
    entries/copies.cpp
    entries/copy_batches.cpp
    entries/devices.cpp
    entries/errors.cpp
    entries/events.cpp
    entries/functions.cpp
    entries/graphs.cpp
    entries/launches.cpp
    entries/lookup.cpp
    entries/memory.cpp
    entries/modules.cpp
    entries/peers.cpp
    entries/streams.cpp)
target_include_directories(sluice_host_driver PRIVATE .)
target_link_libraries(sluice_host_driver PRIVATE sluice::cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
sluice_shared_library(sluice_host_driver exports.map)

if(WIN32)
    target_sources(sluice_host_driver PRIVATE windows/native_library.cpp)
    set_source_files_properties(windows/native_library.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
else()
    target_sources(sluice_host_driver PRIVATE linux/native_library.cpp)
    # The few thread-local bytes fit the loader's static reserve, so no thread allocates on its first call.
    target_compile_options(sluice_host_driver PRIVATE -ftls-model=initial-exec)
    # Its names must mean its own functions even when the real driver is in the process.
    target_link_options(sluice_host_driver PRIVATE LINKER:-Bsymbolic)
endif()
