sluice_layer(runtime
    FOLDERS process images objects submit memory interop libraries groups
    PUBLIC sluice::workers
    PRIVATE sluice::decompressors)