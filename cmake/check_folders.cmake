# cmake -DLAYER=<name> -DDIRECTORY=<its sources> -DFOLDERS=<lowest first> -P check_folders.cmake
#
# Fails if a file is in none of the folders, or includes from one that comes after its own.
file(GLOB_RECURSE files RELATIVE "${DIRECTORY}" "${DIRECTORY}/*.cpp" "${DIRECTORY}/*.hpp")
foreach(file IN LISTS files)
    string(REGEX REPLACE "/.*" "" folder "${file}")
    list(FIND FOLDERS "${folder}" level)
    if(level EQUAL -1)
        message(SEND_ERROR "${LAYER}/${file} is in none of the folders ${FOLDERS}")
    endif()
    file(STRINGS "${DIRECTORY}/${file}" includes REGEX "^#include \"${LAYER}/")
    foreach(line IN LISTS includes)
        string(REGEX REPLACE "^#include \"${LAYER}/([^/]*).*" "\\1" other "${line}")
        list(FIND FOLDERS "${other}" other_level)
        if(other_level GREATER level)
            message(SEND_ERROR "${LAYER}/${file} includes from a folder above its own: ${line}")
        endif()
    endforeach()
endforeach()
