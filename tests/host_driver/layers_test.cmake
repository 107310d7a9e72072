# Builds a project of two layers with sluice_layer(): the upper may include the lower, and not the other way round.

file(REMOVE_RECURSE "${DIRECTORY}")
file(WRITE "${DIRECTORY}/CMakeLists.txt" "
    cmake_minimum_required(VERSION 3.25)
    project(Layers CXX)
    include(\"${SLUICE_MODULES}/SluiceLayer.cmake\")
    add_subdirectory(lower)
    add_subdirectory(upper)")
file(WRITE "${DIRECTORY}/lower/CMakeLists.txt" "sluice_layer(lower)")
file(WRITE "${DIRECTORY}/upper/CMakeLists.txt" "sluice_layer(upper PUBLIC sluice::lower)")
file(TOUCH "${DIRECTORY}/lower/lower.hpp" "${DIRECTORY}/upper/upper.hpp")
file(WRITE "${DIRECTORY}/lower/lower.cpp" "#include \"lower/lower.hpp\"\n")
file(WRITE "${DIRECTORY}/upper/upper.cpp" "#include \"lower/lower.hpp\"\n#include \"upper/upper.hpp\"\n")

execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND "${CMAKE_COMMAND}" -S "${DIRECTORY}" -B "${DIRECTORY}/build" -G "${GENERATOR}"
            "-DCMAKE_CXX_COMPILER=${COMPILER}")
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND "${CMAKE_COMMAND}" --build "${DIRECTORY}/build")

file(APPEND "${DIRECTORY}/lower/lower.cpp" "#include \"upper/upper.hpp\"\n")
execute_process(COMMAND "${CMAKE_COMMAND}" --build "${DIRECTORY}/build" --clean-first
    RESULT_VARIABLE failed OUTPUT_VARIABLE output ERROR_VARIABLE output)
if(NOT failed OR NOT output MATCHES "upper/upper.hpp")
    message(FATAL_ERROR "The lower layer should have failed to include the upper one:\n${output}")
endif()

# The same holds for the folders inside a layer.
file(WRITE "${DIRECTORY}/lower/CMakeLists.txt" "sluice_layer(lower FOLDERS base top)")
file(REMOVE "${DIRECTORY}/lower/lower.cpp" "${DIRECTORY}/lower/lower.hpp")
file(WRITE "${DIRECTORY}/lower/top/top.hpp" "#include \"lower/base/base.hpp\"\n")
file(WRITE "${DIRECTORY}/lower/base/base.hpp" "")
file(WRITE "${DIRECTORY}/lower/base/base.cpp" "")
set(build_lower "${CMAKE_COMMAND}" --build "${DIRECTORY}/build" --target sluice_lower)
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${build_lower})

file(WRITE "${DIRECTORY}/lower/base/base.cpp" "#include \"lower/top/top.hpp\"\n")
execute_process(COMMAND ${build_lower} --clean-first RESULT_VARIABLE failed OUTPUT_VARIABLE output ERROR_VARIABLE output)
if(NOT failed OR NOT output MATCHES "above its own")
    message(FATAL_ERROR "The lower folder should have failed to include the upper one:\n${output}")
endif()
