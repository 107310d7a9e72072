// shim-routes MODULE FIRST SECOND: launches through the library FIRST, and reads the result through SECOND,
// which is opened only once work is queued. "linked" stands for the program's own symbols. It prints how many
// reads were stale, and the driver's path.
#define _GNU_SOURCE  // NOLINT(readability-identifier-naming)

#include <cuda.h>
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NAME_OF(function) #function
#define CALL(library, function, ...) \
    check(((__typeof__(&function))find(library, NAME_OF(function)))(__VA_ARGS__), #function)

static void give_up(const char* what, const char* why) {
    printf("%s: %s\n", what, why);
    fflush(stdout);
    _Exit(1);
}

static void check(CUresult result, const char* function) {
    if (result != CUDA_SUCCESS) give_up(function, "failed");
}

static void* open_library(const char* name) {
    if (strcmp(name, "linked") == 0) return RTLD_DEFAULT;
    void* const library = dlopen(name, RTLD_NOW);
    if (library == NULL) give_up(name, "cannot be opened");
    return library;
}

static void* find(void* library, const char* name) {
    void* const function = dlsym(library, name);
    if (function == NULL) give_up(name, "is missing");
    return function;
}

static int print_driver(struct dl_phdr_info* library, size_t size, void* unused) {
    (void)size, (void)unused;
    if (strstr(library->dlpi_name, "/libcuda") != NULL &&
        strstr(library->dlpi_name, "/sluice/libcuda") == NULL)
        printf("driver %s\n", library->dlpi_name);
    return 0;
}

int main(int count, char** words) {
    static _Alignas(16) char image[1 << 22];
    FILE* const file = count == 4 ? fopen(words[1], "rb") : NULL;
    if (file == NULL || fread(image, 1, sizeof image, file) == 0) give_up("usage", "MODULE FIRST SECOND");
    fclose(file);

    void* const first = open_library(words[2]);
    CUcontext context = NULL;
    CUmodule module = NULL;
    CUfunction add = NULL;
    CUdeviceptr sum = 0;
    float value = 0;
    unsigned size = 1;
    CALL(first, cuInit, 0);
    CALL(first, cuDevicePrimaryCtxRetain, &context, 0);
    CALL(first, cuCtxSetCurrent, context);
    CALL(first, cuModuleLoadData, &module, image);
    CALL(first, cuModuleGetFunction, &add, module, "add");
    CALL(first, cuMemAlloc, &sum, sizeof value);
    CALL(first, cuMemcpyHtoD, sum, &value, sizeof value);

    int stale = 0;
    float one = 1;
    void* arguments[] = {&sum, &one, &size};
    for (int round = 1; round <= 20; ++round) {
        for (int made = 0; made != 50; ++made)
            CALL(first, cuLaunchKernel, add, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL);
        CALL(open_library(words[3]), cuMemcpyDtoH, &value, sum, sizeof value);
        stale += value != (float)(50 * round);
    }
    printf("%d stale\n", stale);
    dl_iterate_phdr(print_driver, NULL);
    return stale != 0;
}
