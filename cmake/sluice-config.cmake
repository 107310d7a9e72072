include("${CMAKE_CURRENT_LIST_DIR}/sluice-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/SluiceCuda.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/SluiceKernels.cmake")
