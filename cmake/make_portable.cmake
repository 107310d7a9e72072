# cmake -DFILE=<file.ptx> -DPTXAS=<program> -P make_portable.cmake
#
# nvcc marks PTX with its own version, which an older driver refuses, and has no option for another. This marks it
# for CUDA 12.4 and its oldest GPUs instead. ptxas then fails if the code uses anything that those lack.
file(READ "${FILE}" ptx)
string(REGEX REPLACE "\n\\.version [0-9.]+" "\n.version 8.4" ptx "${ptx}")
string(REGEX REPLACE "\n\\.target sm_[0-9]+" "\n.target sm_50" ptx "${ptx}")
file(WRITE "${FILE}" "${ptx}")
execute_process(COMMAND "${PTXAS}" -arch=sm_75 -o /dev/null "${FILE}" COMMAND_ERROR_IS_FATAL ANY)
