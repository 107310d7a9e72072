target_sources(sluice PRIVATE
    commands.cpp
    groups.cpp
    guard.cpp
    libraries.cpp
    memory.cpp
    modules.cpp
    other_code.cpp
    process.cpp
    streams.cpp
    tickets.cpp)
