#include "shim/diagnosis.hpp"

#include "catch.hpp"

namespace sluice::shim {
namespace {

using namespace std::chrono_literals;

/// Of a program that runs for a second.
std::string verdict(std::uint64_t launches, std::uint64_t batched, Seconds waiting,
                    std::vector<Profile::Calls> calls) {
    return diagnose({1s, launches, batched, waiting, 64, 250us, std::move(calls)});
}

bool has(const std::string& sentence, std::string_view start, std::string_view advice) {
    UNSCOPED_INFO(sentence);
    return sentence.starts_with(start) && sentence.find(advice) != std::string::npos;
}

TEST_CASE("tiny kernels are limited by launches, whether the caller waits for the worker or at the end") {
    CHECK(has(verdict(900'000, 890'000, 700ms, {{"cuStreamSynchronize", 1, 1ms}}),
              "launches limit this program: 98% of its 900000 were batched, in batches of 64 commands that "
              "waited 250 us",
              "Fuse"));
    CHECK(has(verdict(900'000, 890'000, 100ms, {{"cuStreamSynchronize", 2000, 600ms}}), "launches limit",
              "Fuse"));
    CHECK(has(verdict(200'000, 0, 0s, {{"cuLaunchKernel", 200'000, 800ms}}), "launches limit",
              "more launches in a row"));
}

TEST_CASE("a call that is made often is named") {
    CHECK(has(
        verdict(50'000, 0, 0s, {{"cuLaunchKernel", 50'000, 200ms}, {"cuMemcpyDtoH", 50'000, 700ms, 200'000}}),
        "cuMemcpyDtoH limits this program: its 50000 calls take 70% of its time", "Wait less often"));
    CHECK(has(verdict(1000, 0, 0s, {{"cuMemAlloc", 1000, 300ms}, {"cuMemFree", 1000, 600ms}}),
              "cuMemFree limits", "reuse"));
}

TEST_CASE("a pageable copy is blamed for moving its bytes, and not for the kernels that it waits for") {
    CHECK(has(
        verdict(100, 0, 0s,
                {{"cuMemcpyHtoD", 100, 400ms, 4'000'000'000}, {"cuMemcpyDtoH", 100, 500ms, 4'000'000'000}}),
        "pageable copies limit this program: they take about 80%", "cudaMallocHost"));
    CHECK(has(verdict(100, 0, 0s, {{"cuMemcpyDtoH", 100, 990ms, 100'000'000}}), "the GPU limits", "98%"));
}

TEST_CASE("long kernels are the GPU's, whether the caller waits, polls or finds the queue full") {
    CHECK(
        has(verdict(1000, 900, 0s, {{"cuCtxSynchronize", 10, 980ms}}), "the GPU limits", "tune the kernels"));
    CHECK(has(verdict(1000, 900, 0s, {{"cuStreamQuery", 800'000, 900ms}}), "the GPU limits", "90%"));
    CHECK(has(verdict(10'000, 900, 100ms, {{"cuLaunchKernel", 9000, 800ms}}), "the GPU limits", "90%"));
}

TEST_CASE("a host that is seldom in a call is not blamed for a busy GPU, or for launching all the time") {
    CHECK(has(diagnose({1s, 10'000, 9000, 50ms, 64, 250us, {}, 0.86}), "the GPU limits", "about 86%"));
    CHECK(has(verdict(200'000, 190'000, 50ms, {{"cuEventSynchronize", 10'000, 100ms}}), "launches limit",
              "Fuse"));
}

TEST_CASE("time outside CUDA is the host's, and a brief run gets no verdict") {
    CHECK(has(verdict(10'000, 9000, 50ms, {{"cuStreamSynchronize", 100, 50ms}}), "the host limits", "90%"));
    CHECK(has(verdict(0, 0, 0s, {}), "the host limits", "100%"));
    CHECK(has(diagnose({}), "this program used the GPU too briefly", ""));
}

}  // namespace
}  // namespace sluice::shim
