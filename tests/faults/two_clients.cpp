#include "two_clients.hpp"

#include <sluice/scope.hpp>

#include <cudaTypedefs.h>

#include <atomic>
#include <deque>

#include "catch.hpp"
#include "support/data.hpp"
#include "tap.hpp"

namespace sluice::test {
namespace {

struct Lifetime {
    std::string_view make;
    std::string_view destroy;
};

constexpr std::array<Lifetime, 10> lifetimes{{{"cuDevicePrimaryCtxRetain", "cuDevicePrimaryCtxRelease"},
                                              {"cuCtxPushCurrent", "cuCtxPopCurrent"},
                                              {"cuMemAlloc", "cuMemFree"},
                                              {"cuMemHostAlloc", "cuMemFreeHost"},
                                              {"cuMemHostRegister", "cuMemHostUnregister"},
                                              {"cuStreamCreateWithPriority", "cuStreamDestroy"},
                                              {"cuEventCreate", "cuEventDestroy"},
                                              {"cuModuleLoadDataEx", "cuModuleUnload"},
                                              {"cuGraphCreate", "cuGraphDestroy"},
                                              {"cuGraphInstantiateWithFlags", "cuGraphExecDestroy"}}};

/// Places in that list. A worker has one stream of its own, and the one that has kernels another for copies.
constexpr std::size_t workers = 0, device_memory = 2, pinned_memory = 3, streams = 5;

/// One client's work, in two halves, so that two clients' commands are in flight together.
class Job {
public:
    void submit() {
        const Device device = client_.emplace().device(0);
        module_ = device.load_module_file(module_path());
        const Kernel stir = module_.kernel("stir");
        first_ = device.stream({.batching = Batching::force});
        second_ = client_->device(1).stream();
        words_ = device.allocate<Word>(count);
        there_ = second_.allocate<Word>(count);
        pinned_ = device.allocate_pinned<Word>(count);
        registration_ = device.pin(std::span(registered_));
        const auto counter = first_.allocate<Word>(1);
        const auto raw_fill = tap::real<PFN_cuMemsetD32Async_v3020>("cuMemsetD32Async");

        start_ = first_.timestamp();
        first_.upload(words_, noise_words(count));
        first_.upload(module_.variable<Word>("weights"), Words(4, 1));
        for (std::size_t row = 0; row != 8; ++row) first_.upload(words_.subview(100 * row, 4), Words(4, 9));
        first_.upload(words_.subview(1000, 50), Words(20, 8),
                      {.width = 4, .height = 5, .destination = {.pitch = 10}});
        for (Word value = 0; value != 4; ++value) first_.launch(stir, {1, 4}, words_, Word{2000}, value);
        first_.launch_many(stir, 20, {1, 4}, each(words_, 100), Word{100}, Word{4});
        first_.call([=, address = reinterpret_cast<CUdeviceptr>(counter.data())](CUstream raw) {
            raw_fill(address, count, 1, raw);
        });
        first_.borrow(patience()).give_back();
        Scope(first_, patience()).leave();
        first_.order_after(nullptr, patience());
        Group group = client_->group();
        const Words sent(10, 6);
        group.copy(words_.subview(3000, 10), sent).fill(Parameter{0}, Word{7});
        ring_ = device.ring<Word>(3, 10);
        group.publish(ring_, Parameter{0});
        first_.submit(group, words_.subview(3000, 10));
        use_libraries(device);
        first_.download_counted(received_, words_, counter, items_);
        second_.wait_for(end_ = first_.timestamp());
        second_.copy(there_, words_);
        second_.copy(pinned_, there_);
        second_.copy(registration_, pinned_);
        result_ = second_.download(there_);
        notifier_.emplace().watch(result_.ticket());
        result_.ticket().then([this](sluice_status, std::string_view) { --callbacks_due_; });
        ++callbacks_due_;
    }

    void check() {
        Words fetched(count);
        throw_unless(result_.fetch(fetched, patience()), "a waiter was never woken");
        finish(first_);
        throw_unless(eventually([&] { return notifier_->take().has_value(); }), "the notifier never heard");
        throw_unless(numbers_ == std::array<float, 5>{4, 6, -2, -2, 52}, "a library's result is wrong");
        Words shown(10);
        throw_unless(ring_.fetch(patience(), shown) && shown == Words(10, 7), "a ring shows a wrong frame");
        throw_unless(elapsed(start_, end_).count() >= 0, "time ran backwards");

        Words expected = noise_words(count);
        for (std::size_t row = 0; row != 8; ++row) std::fill_n(&expected[100 * row], 4, 9);
        for (std::size_t row = 0; row != 5; ++row) std::fill_n(&expected[1000 + 10 * row], 4, 8);
        for (Word value = 0; value != 5; ++value)
            std::ranges::copy(stirred({expected.begin(), expected.begin() + 2000}, value), expected.begin());
        std::fill_n(&expected[3000], 10, 7);
        throw_unless(
            fetched == expected && received_ == expected && registered_ == expected && items_ == count,
            "a wrong result was reported as a success");
    }

    [[nodiscard]] Outcome close() const {
        Outcome closed = client_ ? call(sluice_client_close, client_->handle(), patience_ns()) : Outcome{};
        CHECK(callbacks_due_ == 0);
        return closed;
    }

private:
    /// The plan and the memory are given up with their work still queued.
    void use_libraries(const Device& device) {
        auto numbers = first_.allocate<float>(5);
        const auto points = numbers.subview(0, 4);
        first_.upload(points, std::array<float, 4>{1, 2, 3, 4});
        first_.fft(device.fft({.width = 2}), points, points);
        first_.gemm({1, 1, 2}, numbers.subview(4, 1), points.subview(0, 2), points.subview(0, 2));
        first_.download(numbers_, numbers);
        first_.free(std::move(numbers));
    }

    /// More than a chunk of staging.
    static constexpr Word count = 70'000;

    Words received_ = Words(count);
    Words registered_ = Words(count);
    std::array<float, 5> numbers_{};
    std::uint64_t items_ = 0;
    std::atomic<int> callbacks_due_ = 0;
    std::optional<Client> client_;
    std::optional<Notifier> notifier_;
    Module module_;
    Stream first_;
    Stream second_;
    Buffer<Word> words_;
    Buffer<Word> there_;
    Buffer<Word> pinned_;
    Registration<Word> registration_;
    Result<Word> result_;
    Ring<Word> ring_;
    Ticket start_;
    Ticket end_;
};

class Balance {
public:
    explicit Balance(const Lifetime& lifetime)
        : lifetime_(lifetime), made_(lifetime.make), destroyed_(lifetime.destroy) {}

    void check(std::string_view refused) const {
        CAPTURE(lifetime_.make);
        const std::uint64_t kept = destroyed_.total() - destroyed_.succeeded();
        CHECK(kept <= (lifetime_.destroy == refused ? 1 : 0));
        CHECK(made_.succeeded() == destroyed_.total());
    }

    [[nodiscard]] std::uint64_t alive() const { return made_.succeeded() - destroyed_.total(); }

private:
    Lifetime lifetime_;
    tap::Count made_;
    tap::Count destroyed_;
};

}  // namespace

std::vector<Outcome> run_two_clients(std::string_view refused) {
    for (const int device : {0, 1}) REQUIRE(call(sluice_gpu_release, device, patience_ns()) == ok);
    const std::deque<Balance> balances(lifetimes.begin(), lifetimes.end());
    std::vector<Outcome> failures;
    {
        std::array<Job, 2> clients;
        std::array<Outcome, 2> outcomes;
        const auto each_goes_on = [&](void (Job::*part)()) {
            for (std::size_t index = 0; index != 2; ++index) {
                if (outcomes[index] == ok) outcomes[index] = attempt([&] { (clients[index].*part)(); });
            }
        };
        each_goes_on(&Job::submit);
        each_goes_on(&Job::check);
        for (std::size_t index = 0; index != 2; ++index) {
            const Outcome closed = clients[index].close();
            REQUIRE(closed.status != SLUICE_TIMEOUT);
            if (outcomes[index] == ok) outcomes[index] = closed;
            if (outcomes[index] != ok) failures.push_back(outcomes[index]);
        }
    }
    // Ending the workers would also clear away what the clients had left with them.
    const auto alive = [&](std::size_t index) { return balances.at(index).alive(); };
    CHECK(eventually([&] {
        return alive(streams) <= alive(workers) + 1 && alive(device_memory) + alive(pinned_memory) == 0;
    }));
    for (const int device : {0, 1}) REQUIRE(call(sluice_gpu_release, device, patience_ns()) == ok);
    for (const Balance& balance : balances) balance.check(refused);
    // What the driver has refused to destroy must not meet the next run.
    const auto reset = tap::real<PFN_cuDevicePrimaryCtxReset_v11000>("cuDevicePrimaryCtxReset");
    for (const int device : {0, 1}) REQUIRE(reset(device) == CUDA_SUCCESS);
    return failures;
}

}  // namespace sluice::test
