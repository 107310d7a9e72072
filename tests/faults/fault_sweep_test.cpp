// Fails each driver call in turn, from the start of the workers to their end, while two clients work.
#include <sluice/sluice.hpp>

#include <cudaTypedefs.h>

#include <deque>
#include <iostream>

#include "catch.hpp"
#include "entry_points.hpp"
#include "support/backend.hpp"
#include "support/data.hpp"
#include "support/outcome.hpp"
#include "tap.hpp"

namespace sluice::test {
namespace {

#define SLUICE_TEST_NAME(member, name, version) #name,
constexpr std::array swept_functions{SLUICE_ALL_DRIVER_ENTRY_POINTS(SLUICE_TEST_NAME)};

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

/// One client's work, in two halves, so that two clients' commands are in flight together.
class Job {
public:
    void submit() {
        const Device device = client_.device(0);
        module_ = device.load_module_file(module_path());
        const Kernel stir = module_.kernel("stir");
        first_ = device.stream({.batching = Batching::force});
        second_ = client_.device(1).stream();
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
        first_.fill(words_.subview(3000, 10), 7);
        first_.download_counted(received_, words_, counter, items_);
        second_.wait_for(end_ = first_.timestamp());
        second_.copy(there_, words_);
        second_.copy(pinned_, there_);
        second_.copy(registration_, pinned_);
        result_ = second_.download(there_);
    }

    void check() {
        Words fetched(count);
        throw_unless(result_.fetch(fetched, patience()), "a waiter was never woken");
        finish(first_);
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

    [[nodiscard]] bool close() const { return client_.close(patience()); }

private:
    /// More than a chunk of staging.
    static constexpr Word count = 70'000;

    Words received_ = Words(count);
    Words registered_ = Words(count);
    std::uint64_t items_ = 0;
    Client client_;
    Module module_;
    Stream first_;
    Stream second_;
    Buffer<Word> words_;
    Buffer<Word> there_;
    Buffer<Word> pinned_;
    Registration<Word> registration_;
    Result<Word> result_;
    Ticket start_;
    Ticket end_;
};

/// The outcomes that were not a success.
std::vector<Outcome> run_two_clients() {
    std::vector<Outcome> failures;
    {
        std::array<Job, 2> clients;
        std::array<Outcome, 2> outcomes;
        for (std::size_t index = 0; index != 2; ++index)
            outcomes[index] = attempt([&] { clients[index].submit(); });
        for (std::size_t index = 0; index != 2; ++index) {
            if (outcomes[index] == ok) outcomes[index] = attempt([&] { clients[index].check(); });
            if (outcomes[index] != ok) failures.push_back(outcomes[index]);
        }
        for (const Job& client : clients) REQUIRE(client.close());
    }
    for (const int device : {0, 1}) REQUIRE(call(sluice_gpu_release, device, patience_ns()) == ok);
    // What the driver has refused to destroy must not meet the next run.
    const auto reset = tap::real<PFN_cuDevicePrimaryCtxReset_v11000>("cuDevicePrimaryCtxReset");
    for (const int device : {0, 1}) REQUIRE(reset(device) == CUDA_SUCCESS);
    return failures;
}

void check_with_fault(std::string_view function, std::uint64_t nth) {
    CAPTURE(function, nth);
    std::deque<tap::Count> counts;
    for (const Lifetime& lifetime : lifetimes) {
        counts.emplace_back(lifetime.make);
        counts.emplace_back(lifetime.destroy);
    }
    const tap::Failure fault(function, CUDA_ERROR_UNKNOWN, nth);
    const std::vector<Outcome> failures = run_two_clients();

    // Only a worker that cannot enter its context takes all its clients with it.
    for (const Outcome& failure : failures) {
        CAPTURE(failure);
        CHECK(failure.message.find("CUDA_ERROR_UNKNOWN") != std::string::npos);
        CHECK((failures.size() == 1 ||
               (failure.status == SLUICE_DEVICE_LOST && function == "cuCtxPushCurrent")));
    }
    for (std::size_t index = 0; index != lifetimes.size(); ++index) {
        CAPTURE(lifetimes[index].make);
        const std::uint64_t refused = lifetimes[index].make == function && fault.happened() ? 1 : 0;
        CHECK(counts[2 * index].total() - refused == counts[2 * index + 1].total());
    }
}

void sweep(std::uint64_t most_per_function) {
    REQUIRE(run_two_clients().empty());
    std::deque<tap::Count> counts;
    for (const char* function : swept_functions) counts.emplace_back(function);
    REQUIRE(run_two_clients().empty());
    std::vector<std::uint64_t> totals;
    totals.reserve(counts.size());
    for (const tap::Count& count : counts) totals.push_back(count.total());

    std::uint64_t runs = 0;
    for (std::size_t index = 0; index != totals.size(); ++index) {
        const std::uint64_t tries = std::min(totals[index], most_per_function);
        for (std::uint64_t made = 0; made != tries; ++made, ++runs)
            check_with_fault(swept_functions.at(index), 1 + made * totals[index] / tries);
    }
    std::cout << "failed " << runs << " calls in turn\n";
}

TEST_CASE("a sample of driver calls each fail one client at most, by name, and leak nothing") {
    sweep(scaled(4, 1));
}

// Only a worker's polling makes more calls of one function than this.
TEST_CASE("so does every driver call", "[.stress]") { sweep(500); }

}  // namespace
}  // namespace sluice::test
