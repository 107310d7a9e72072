// Comes before every C++ source of a Windows build.
#pragma once

#include <version>

// winpthreads can fail one of two threads that are the first to take a read-write lock, and std::shared_mutex
// then goes on without it. This makes libstdc++ build that class from a mutex and condition variables.
#undef _GLIBCXX_USE_PTHREAD_RWLOCK_T
