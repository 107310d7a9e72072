#include "native_library.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <mutex>

#include "monitor.hpp"

namespace sluice::host {
namespace {

// ThreadSanitizer cannot see the loader's own lock, and would take a reused address for a race. Other builds
// take no lock, because a library's destructor, which holds the loader's, may unload a module.
struct Loader {
#ifdef __SANITIZE_THREAD__
    std::mutex mutex;
#else
    struct {
        static void lock() {}
        static void unlock() {}
    } mutex;
#endif
};

Elf64_Ehdr native_header(const void* image) {
    NativeLibrary::require_magic(image, ELFMAG);
    Elf64_Ehdr header;
    std::memcpy(&header, image, sizeof header);
    if (header.e_machine == EM_CUDA) throw NativeLibrary::refusal(CUDA_ERROR_NO_BINARY_FOR_GPU, "a cubin");
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_type != ET_DYN ||
        header.e_shentsize != sizeof(Elf64_Shdr) || header.e_shstrndx >= header.e_shnum)
        throw NativeLibrary::refusal(CUDA_ERROR_INVALID_IMAGE, "not a 64-bit shared library");
    return header;
}

// Linkers put the section headers last, so they give the size, and they are the first thing that a cut
// destroys. The system does the reading, so that a size that runs off the caller's memory is an error and not
// a crash.
bool copy_image(int file, const void* image, const Elf64_Ehdr& header) {
    const std::size_t size = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
    if (write(file, image, size) != static_cast<ssize_t>(size)) return false;
    Elf64_Shdr names{};
    const auto offset = static_cast<off_t>(header.e_shoff + header.e_shstrndx * sizeof names);
    return pread(file, &names, sizeof names, offset) == sizeof names && names.sh_type == SHT_STRTAB;
}

std::string path_of(int file) { return "/proc/self/fd/" + std::to_string(file); }

}  // namespace

void NativeLibrary::open(const void* image) {
    const Elf64_Ehdr header = native_header(image);
    file_ = memfd_create("sluice-module", MFD_CLOEXEC);
    if (file_ < 0) throw LoadError{CUDA_ERROR_OPERATING_SYSTEM, "no file could be made to hold the module"};
    if (!copy_image(file_, image, header))
        throw LoadError{CUDA_ERROR_INVALID_IMAGE, "the image is cut short"};

    const std::lock_guard guard(immortal<Loader>().mutex);
    library_ = dlopen(path_of(file_).c_str(), RTLD_NOW | RTLD_LOCAL);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message per thread
    if (!library_) throw LoadError{CUDA_ERROR_INVALID_IMAGE, dlerror()};
    take_listing(dlsym(library_, native::module_symbol));
}

// The loader knows libraries by path, so the descriptor's number must stay taken for as long as this one is
// loaded.
void NativeLibrary::close() {
    if (library_) {
        const std::lock_guard guard(immortal<Loader>().mutex);
        dlclose(library_);
        const bool still_loaded = dlopen(path_of(file_).c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr;
        if (still_loaded) return;
    }
    if (file_ >= 0) ::close(file_);
}

}  // namespace sluice::host
