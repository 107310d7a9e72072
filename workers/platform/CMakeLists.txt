set(sources library.cpp output_file.cpp pages.cpp per_thread.cpp pollable.cpp process.cpp thread.cpp)
if(WIN32)
    list(APPEND sources sleep.cpp system.cpp)
    list(TRANSFORM sources PREPEND windows/)
    target_link_libraries(sluice_workers PRIVATE ntdll synchronization)
else()
    list(TRANSFORM sources PREPEND linux/)
endif()
target_sources(sluice_workers PRIVATE bulk_copy.cpp heap.cpp ${sources})

# The symbols of operator new end in the letter for size_t.
set(new _Znw$<IF:$<BOOL:${WIN32}>,y,m>)
set(aligned_new ${new}St11align_val_t)
target_link_options(sluice_workers INTERFACE LINKER:--wrap=${new} LINKER:--wrap=${aligned_new})
set_source_files_properties(heap.cpp TARGET_DIRECTORY sluice_workers PROPERTIES
    COMPILE_DEFINITIONS "SLUICE_NEW=\"${new}\";SLUICE_ALIGNED_NEW=\"${aligned_new}\"")

# The macros of windows.h must not reach other sources.
if(WIN32)
    set_source_files_properties(${sources} ../log.cpp ../trace/nvtx.cpp TARGET_DIRECTORY sluice_workers
        PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
