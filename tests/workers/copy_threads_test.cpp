#include "workers/base/threading/copy_threads.hpp"

#include <vector>

#include "catch.hpp"
#include "support/backend.hpp"
#include "support/threads.hpp"

namespace sluice::test {
namespace {

TEST_CASE("a copy thread takes a part while the owner is busy with another, and the owner waits for it") {
    CopyThreads copy_threads(3);
    std::atomic<int> begun = 0;
    std::atomic<int> met = 0;
    const std::thread::id owner = std::this_thread::get_id();
    copy_threads.share(2, [&](std::uint32_t /*part*/) {
        ++begun;
        const bool has_met = eventually([&] { return begun == 2; });
        if (std::this_thread::get_id() != owner) std::ignore = eventually([&] { return met == 1; });
        met += has_met ? 1 : 0;
    });
    CHECK(met == 2);
}

TEST_CASE("each part of a load is carried once, however many threads share the copy threads") {
    CopyThreads copy_threads(3);
    std::atomic<int> wrong = 0;
    on_threads(3, [&](std::size_t /*thread*/) {
        for (std::uint32_t round = 0; round != scaled(20'000, 2000); ++round) {
            std::vector<int> carried(round % 9);
            copy_threads.share(round % 9, [&](std::uint32_t part) { ++carried.at(part); });
            wrong += carried != std::vector<int>(round % 9, 1) ? 1 : 0;
        }
    });
    CHECK(wrong == 0);
}

}  // namespace
}  // namespace sluice::test
