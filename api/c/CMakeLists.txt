target_sources(sluice PRIVATE
    commands.cpp
    groups.cpp
    guard.cpp
    libraries.cpp
    memory.cpp
    modules.cpp
    operator_new.cpp
    other_code.cpp
    process.cpp
    rings.cpp
    streams.cpp
    tickets.cpp
    unwinder.cpp)

# The symbols of operator new end in the letter for size_t.
set(new _Znw$<IF:$<BOOL:${WIN32}>,y,m>)
set(aligned_new ${new}St11align_val_t)
target_link_options(sluice PRIVATE LINKER:--wrap=${new} LINKER:--wrap=${aligned_new})
set_source_files_properties(operator_new.cpp TARGET_DIRECTORY sluice PROPERTIES
    COMPILE_DEFINITIONS "SLUICE_NEW=\"${new}\";SLUICE_ALIGNED_NEW=\"${aligned_new}\"")
