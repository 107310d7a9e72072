// The little of a C library that the fronts need. The auditor has a namespace of its own, and a C library
// there would be a second one to load in every process.
#pragma once

#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/// Negative on failure. The fifth and sixth arguments are those of an anonymous mapping.
static inline long system_call(long number, long first, long second, long third, long fourth) {
    register long r10 __asm__("r10") = fourth;
    register long r8 __asm__("r8") = -1;
    register long r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

/// Zeroed. Null if there is no memory.
static inline void* allocate_pages(size_t bytes) {
    const long address =
        system_call(SYS_mmap, 0, (long)bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
    return address < 0 ? NULL : (void*)address;
}

static inline size_t length_of(const char* text) {
    size_t length = 0;
    while (text[length] != '\0') ++length;
    return length;
}

/// What follows the prefix. Null if the text does not begin with it.
static inline const char* after(const char* text, const char* prefix) {
    for (; *prefix != '\0'; ++prefix, ++text) {
        if (*text != *prefix) return NULL;
    }
    return text;
}

static inline int is_equal(const char* text, const char* other) {
    const char* const rest = after(text, other);
    return rest != NULL && *rest == '\0';
}

/// Returns the new terminator.
static inline char* append(char* end, const char* text) {
    while ((*end = *text++) != '\0') ++end;
    return end;
}

static inline const char* file_name_of(const char* path) {
    const char* name = path;
    for (; *path != '\0'; ++path) {
        if (*path == '/') name = path + 1;
    }
    return name;
}
