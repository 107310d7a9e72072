set(sources library.cpp output_file.cpp pages.cpp per_thread.cpp pollable.cpp process.cpp thread.cpp)
if(WIN32)
    list(APPEND sources sleep.cpp system.cpp)
    list(TRANSFORM sources PREPEND windows/)
    target_link_libraries(sluice_workers PRIVATE ntdll synchronization)
else()
    list(TRANSFORM sources PREPEND linux/)
endif()
target_sources(sluice_workers PRIVATE bulk_copy.cpp  ${sources})

# The macros of windows.h must not reach other sources.
if(WIN32)
    set_source_files_properties(${sources} ../log.cpp ../trace/nvtx.cpp TARGET_DIRECTORY sluice_workers
        PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
