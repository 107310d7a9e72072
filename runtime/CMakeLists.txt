sluice_layer(runtime
    FOLDERS process images objects submit memory interop libraries groups
    PUBLIC sluice::workers
    PRIVATE sluice::decompressors)

set(await_header "${PROJECT_SOURCE_DIR}/api/include/sluice/await.h")
sluice_embed(sluice_runtime await_header "${await_header}" "${await_header}")
