# Finds moodycamel's ConcurrentQueue, which distributions install in different folders and often with no CMake package.
# Defines concurrentqueue::concurrentqueue, for `#include <concurrentqueue.h>`.

find_path(concurrentqueue_INCLUDE_DIR concurrentqueue.h PATHS /usr/local/include /usr/include
    PATH_SUFFIXES concurrentqueue/moodycamel concurrentqueue moodycamel)
mark_as_advanced(concurrentqueue_INCLUDE_DIR)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(concurrentqueue REQUIRED_VARS concurrentqueue_INCLUDE_DIR
    REASON_FAILURE_MESSAGE "On Debian and Ubuntu, install libconcurrentqueue-dev.")

if(concurrentqueue_FOUND AND NOT TARGET concurrentqueue::concurrentqueue)
    add_library(concurrentqueue::concurrentqueue INTERFACE IMPORTED)
    target_include_directories(concurrentqueue::concurrentqueue SYSTEM INTERFACE "${concurrentqueue_INCLUDE_DIR}")
endif()
