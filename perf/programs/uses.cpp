// The patterns of calls that ordinary programs are made of, one to a program.
#include <cuda.h>
#include <dlfcn.h>
#include <sched.h>

#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <utility>

#include "harness/clock.hpp"
#include "lanes/cublas.hpp"
#include "programs/field.hpp"
#include "programs/program.hpp"
#include "programs/thrust_sum.hpp"

#define SLUICE_CALL(function, ...) require(function(__VA_ARGS__), #function)

namespace sluice::perf {
namespace {

using namespace std::chrono_literals;
using Word = Field::Word;

void expect(bool holds, const char* what) {
    if (!holds) throw std::runtime_error(std::string("wrong result: ") + what);
}

/// A block repeats `iterate`, and waits for the device.
class Use : public Program {
public:
    explicit Use(int iterations, std::size_t size = Field::usual_size)
        : field(size), iterations_(iterations) {}

    int run() override {
        for (int done = 0; done < iterations_; ++done) iterate();
        SLUICE_CALL(cudaDeviceSynchronize);
        return iterations_;
    }
    void check() override { field.check(); }

    Field field;
    Word count = 0;

private:
    virtual void iterate() = 0;

    int iterations_;
};

/// For one that needs nothing but the field.
class Simple final : public Use {
public:
    Simple(int iterations, std::function<void(Field&)> body) : Use(iterations), body_(std::move(body)) {}

private:
    void iterate() override { body_(field); }

    std::function<void(Field&)> body_;
};

Word read_first(const Field& field) {
    Word first = 0;
    SLUICE_CALL(cudaMemcpy, &first, field.data(), sizeof first, cudaMemcpyDeviceToHost);
    return first;
}

class First final : public Use {
public:
    First() : Use(1) {
        field.step();
        SLUICE_CALL(cudaDeviceSynchronize);
    }

private:
    void iterate() override {
        for (int made = 0; made < 100; ++made) field.step();
        expect(read_first(field) == field.expected(0), "the word read");
    }
};

class Streams final : public Use {
public:
    Streams() : Use(4) {}
    void check() override {
        for (const Lane& lane : lanes_) lane.field.check();
    }

private:
    struct Lane {
        CudaStream stream = make_cuda_stream();
        Field field{256};
    };

    void iterate() override {
        for (Lane& lane : lanes_) lane.field.step_for_a_millisecond(lane.stream.get());
    }

    std::array<Lane, 32> lanes_;
};

class Polled final : public Use {
public:
    Polled() : Use(100) { *flag_ = 0; }

private:
    void iterate() override {
        for (int made = 1; made < 50; ++made) field.step();
        field.step_and_signal(flag_.get(), ++count);
        for (const auto deadline = Clock::now() + 10s; std::atomic_ref(*flag_).load() != count;)
            expect(Clock::now() < deadline, "the flag was never set");
    }

    PinnedWords flag_ = make_pinned_words(1);
};

class Gaps final : public Use {
public:
    Gaps() : Use(200) {}
    std::optional<double> take_own_seconds() override { return seconds(std::exchange(in_calls_, {})); }

private:
    void iterate() override {
        const auto start = Clock::now();
        field.step();
        const auto end = Clock::now();
        in_calls_ += end - start;
        while (Clock::now() < end + 150us) {
        }
    }

    Clock::duration in_calls_{};
};

void with_scratch(Field& field) {
    void* scratch = nullptr;
    SLUICE_CALL(cudaMallocAsync, &scratch, field.bytes(), nullptr);
    SLUICE_CALL(cudaMemsetAsync, scratch, 1, field.bytes(), nullptr);
    for (int made = 0; made < 2; ++made) field.step_adding(static_cast<const Word*>(scratch), 0x01010101);
    SLUICE_CALL(cudaFreeAsync, scratch, nullptr);
}

class Flag final : public Use {
public:
    Flag() : Use(1000) {}

private:
    void iterate() override {
        SLUICE_CALL(cudaMemcpy, flag_.get(), &++count, sizeof count, cudaMemcpyHostToDevice);
        field.step_adding(flag_.get(), count);
        field.step();
        expect(read_first(field) == field.expected(0), "the word read");
    }

    DeviceWords flag_ = make_device_words(1);
};

class Constant final : public Use {
public:
    Constant() : Use(1000) {}

private:
    void iterate() override {
        Field::set_constant(++count);
        const Word byte = count % 256;
        SLUICE_CALL(cudaMemset, filled_.get(), static_cast<int>(byte), sizeof(Word));
        field.step_adding_constant(count);
        field.step_adding(filled_.get(), byte * 0x01010101);
    }

    DeviceWords filled_ = make_device_words(1);
};

class Swap final : public Use {
public:
    Swap() : Use(2000) {}

private:
    void iterate() override {
        next_.step_from(field);
        next_.step();
        SLUICE_CALL(cudaMemcpy, field.data(), next_.data(), field.bytes(), cudaMemcpyDeviceToDevice);
        field.note_copy_of(next_);
    }

    Field next_;
};

class Blas final : public Use {
public:
    Blas() : Use(800) {
        const std::vector<float> ones(length, 1);
        for (float* vector : {x_.get(), y_.get()})
            SLUICE_CALL(cudaMemcpy, vector, ones.data(), length * sizeof(float), cudaMemcpyHostToDevice);
    }

private:
    static constexpr int length = Field::usual_size;

    // y becomes k x - y, so each result depends on the last, and all are exact.
    void iterate() override {
        const auto factor = static_cast<float>(++count % 7);
        cublas_.scale(length, -1, y_.get());
        expected_ = factor - expected_;
        cublas_.add_scaled(length, factor, x_.get(), y_.get());
        expect(cublas_.dot(length, x_.get(), y_.get()) == expected_ * length, "the dot product");
    }

    Cublas cublas_;
    DeviceArray<float> x_ = make_device_array<float>(length);
    DeviceArray<float> y_ = make_device_array<float>(length);
    float expected_ = 1;
};

class Malloc final : public Use {
public:
    Malloc() : Use(150) {}
    void check() override { field.check(host_); }

private:
    void iterate() override {
        const DeviceWords memory = make_device_words(std::size_t{1} << 20U);
        SLUICE_CALL(cudaMemcpy, memory.get(), host_.data(), field.bytes(), cudaMemcpyHostToDevice);
        field.step_at(memory.get());
        SLUICE_CALL(cudaMemcpy, host_.data(), memory.get(), field.bytes(), cudaMemcpyDeviceToHost);
    }

    std::vector<Word> host_ = std::vector<Word>(Field::usual_size);
};

void sum_with_thrust(Field& /*field*/) {
    constexpr std::uint64_t words = std::uint64_t{1} << 19U;
    static Word value = 0;
    ++value;
    expect(sum_of_scan(words, value) == static_cast<Word>(words * (words + 1) / 2 * value), "the sum");
}

class Big final : public Use {
public:
    Big() : Use(3, words) {}
    void check() override { field.check(host_); }

private:
    static constexpr std::size_t words = std::size_t{8} << 20U;

    void iterate() override {
        SLUICE_CALL(cudaMemcpy, field.data(), host_.data(), field.bytes(), cudaMemcpyHostToDevice);
        field.step();
        SLUICE_CALL(cudaMemcpy, host_.data(), field.data(), field.bytes(), cudaMemcpyDeviceToHost);
    }

    std::vector<Word> host_ = std::vector<Word>(words);
};

class Fork final : public Use {
public:
    Fork() : Use(500) {}

private:
    using Event = CudaOwner<cudaEvent_t, cudaEventDestroy>;

    static Event make_event() {
        cudaEvent_t event = nullptr;
        SLUICE_CALL(cudaEventCreateWithFlags, &event, cudaEventDisableTiming);
        return Event(event);
    }

    static void order(const CudaStream& later, const Event& event, const CudaStream& earlier) {
        SLUICE_CALL(cudaEventRecord, event.get(), earlier.get());
        SLUICE_CALL(cudaStreamWaitEvent, later.get(), event.get(), 0);
    }

    void iterate() override {
        order(side_, forked_, main_);
        for (int made = 0; made < 3; ++made) field.step(main_.get());
        for (int made = 0; made < 3; ++made) other_.step(side_.get());
        order(main_, joined_, side_);
        field.step_adding(other_.data(), other_.expected(0), main_.get());
    }

    Field other_;
    CudaStream main_ = make_cuda_stream();
    CudaStream side_ = make_cuda_stream();
    Event forked_ = make_event();
    Event joined_ = make_event();
};

void keep_to_one_core() {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(static_cast<unsigned>(sched_getcpu()), &one);
    if (sched_setaffinity(0, sizeof one, &one) != 0) throw std::runtime_error("cannot keep to one core");
}

/// It stays current until the process ends.
void create_context() {
    void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
    const auto start = reinterpret_cast<CUresult (*)(unsigned)>(dlsym(driver, "cuInit"));
    const auto create =
        reinterpret_cast<CUresult (*)(CUcontext*, unsigned, CUdevice)>(dlsym(driver, "cuCtxCreate_v2"));
    CUcontext context = nullptr;
    if (driver == nullptr || start(0) != CUDA_SUCCESS || create(&context, 0, 0) != CUDA_SUCCESS) {
        throw std::runtime_error("cannot create a context");
    }
}

constexpr int flood_length = 8192;

std::unique_ptr<Program> simple(int iterations, std::function<void(Field&)> body) {
    return std::make_unique<Simple>(iterations, std::move(body));
}

template <class Kind>
std::unique_ptr<Program> make() {
    return std::make_unique<Kind>();
}

}  // namespace

std::unique_ptr<Program> make_use_program(const std::string& name) {
    const std::map<std::string, std::function<std::unique_ptr<Program>()>> makers{
        {"use_first", make<First>},
        {"use_streams", make<Streams>},
        {"use_one_core", [] { return keep_to_one_core(), make<Polled>(); }},
        {"use_gaps", make<Gaps>},
        {"use_scratch", [] { return simple(1500, with_scratch); }},
        {"use_checked",
         [] {
             return simple(2000, [](Field& field) {
                 field.step();
                 SLUICE_CALL(cudaDeviceSynchronize);
             });
         }},
        {"use_flag", make<Flag>},
        {"use_constant", make<Constant>},
        {"use_swap", make<Swap>},
        {"use_blas", make<Blas>},
        {"use_malloc", make<Malloc>},
        {"use_thrust", [] { return simple(50, sum_with_thrust); }},
        {"use_big", make<Big>},
        {"use_fork", make<Fork>},
        {"use_per_thread",
         [] { return simple(flood_length, [](Field& field) { field.step(cudaStreamPerThread); }); }},
        {"use_own_context",
         [] { return create_context(), simple(flood_length, [](Field& field) { field.step(); }); }},
        {"use_cluster", [] { return simple(flood_length, &Field::step_in_clusters); }},
    };
    const auto found = makers.find(name);
    return found != makers.end() ? found->second() : nullptr;
}

}  // namespace sluice::perf
