#pragma once

#include <dlfcn.h>

#include <map>

#include "support/outsider.hpp"

namespace sluice::test {

// One of this directory's libraries, loaded as a host loads a plug-in.
class GuestLibrary {
public:
    explicit GuestLibrary(const std::string& name, int visibility = RTLD_LOCAL)
        : path_(library_directory() / ("libguest_" + name + ".so")),
          handle_(dlopen(path_.c_str(), RTLD_NOW | visibility)) {
        if (handle_ == nullptr)
            throw std::runtime_error(dlerror());  // NOLINT(concurrency-mt-unsafe): per thread
    }
    GuestLibrary(const GuestLibrary&) = delete;
    GuestLibrary& operator=(const GuestLibrary&) = delete;
    ~GuestLibrary() {
        if (handle_ != nullptr) dlclose(handle_);
    }

    template <class Result, class... Arguments>
    Result call(const char* name, Arguments... arguments) const {
        void* const function = dlsym(handle_, name);
        throw_unless(function != nullptr, name);
        return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...);
    }

    void unload() {
        dlclose(std::exchange(handle_, nullptr));
        throw_unless(dlopen(path_.c_str(), RTLD_NOW | RTLD_NOLOAD) == nullptr, "the library stayed loaded");
    }

private:
    std::string path_;
    void* handle_;
};

// Its kernel adds its edition, 1 or 2, to a word.
struct Plugin : GuestLibrary {
    explicit Plugin(Word edition, int visibility = RTLD_LOCAL)
        : GuestLibrary(std::string(edition == 1 ? "first" : "second") + (on_gpu() ? "_cuda" : "_host"),
                       visibility) {}

    Ticket queue(const Stream& stream, const BufferView<Word>& sum, int count = 1) const {
        return Ticket(call<sluice_ticket>("plugin_queue", &stream, sum.data(), count));
    }
};

// Keeps a stream's later commands unissued, with the worker and the GPU free.
class Parking {
public:
    explicit Parking(const Stream& stream) {
        stream.call([ended = end_.get_future()](RawStream) {
            ended.wait_for(patience() + std::chrono::seconds(10));
        });
    }

    void end() { end_.set_value(); }

private:
    std::promise<void> end_;
};

// Launches steps with no other call between them, as the shim needs to queue them. Needs a context current.
class Stepper {
public:
    Stepper() {
        must(SLUICE_REAL(cuModuleLoadData, 2000)(&module_, read_file(module_path()).c_str()));
        must(SLUICE_REAL(cuModuleGetFunction, 2000)(&function_, module_, "step"));
    }
    Stepper(const Stepper&) = delete;
    Stepper& operator=(const Stepper&) = delete;
    ~Stepper() { SLUICE_REAL(cuModuleUnload, 2000)(module_); }

    // With the values from 0 to count - 1.
    void steps(CUstream stream, Word* state, Word count) const {
        const auto launch = SLUICE_REAL(cuLaunchKernel, 4000);
        for (Word value = 0; value != count; ++value) {
            std::array<void*, 2> arguments{&state, &value};
            must(launch(function_, 1, 1, 1, 1, 1, 1, 0, stream, arguments.data(), nullptr));
        }
    }

private:
    CUmodule module_ = nullptr;
    CUfunction function_ = nullptr;
};

// For a child that runs under the shim, which queues all that it can and issues it late. Its SLUICE_REAL
// calls go through the shim.
inline std::map<std::string, std::string> under_the_shim() {
    const std::string shim = library_directory() / "sluice" / "libcuda.so.1";
    return {{"LD_PRELOAD", shim},
            {"SLUICE_TAP_DRIVER", shim},
            {"SLUICE_DRIVER", on_gpu() ? "cuda" : "host"},
            {"SLUICE_SHIM", "force"},
            {"SLUICE_DELAY", "300"},
            {"ASAN_OPTIONS", "verify_asan_link_order=0:detect_leaks=0"}};
}

}  // namespace sluice::test
