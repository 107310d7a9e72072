// A random program of CUDA calls. Its waits order every pair of conflicting operations as they are listed, so
// running the list serially gives the only right result. Any operations can be left out.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "support/arithmetic.hpp"

namespace sluice::test::random_calls {

/// A lane is a stream with memory of its own. Lanes are dealt out to the devices in turn; a device's first is
/// its legacy stream, and its second a blocking one.
inline constexpr std::size_t lane_words = 16;
using LaneWords = std::array<Word, lane_words>;

/// How many words a fill or an upload writes, and how many a lane borrows.
inline constexpr std::size_t written_words = 3;
inline constexpr std::size_t borrowed_words = 4;

// Each action, and how often it is drawn.
#define SLUICE_TEST_CALLS(X)                                                                \
    X(launch, 72)                                                                           \
    X(fill, 8)                                                                              \
    X(upload, 8) /* from pageable memory, which is overwritten on return */                 \
    X(copy, 8)   /* within the lane */                                                      \
    X(blocking_fill, 3)                                                                     \
    X(blocking_upload, 6)                                                                   \
    X(blocking_scatter, 3) /* a pitched upload */                                           \
    X(blocking_copy, 3)                                                                     \
    X(borrow, 16)         /* reads the other lane, which then waits for that */             \
    X(borrow_and_free, 1) /* the same, but that lane frees its memory instead of waiting */ \
    X(replace_memory, 1)  /* frees the lane's memory with a copy from it still queued */    \
    X(replace_stream, 1)  /* destroys the stream with its work queued */                    \
    X(synchronize_stream, 2)                                                                \
    X(synchronize_event, 1)                                                                 \
    X(delay_thread, 2)                                                                      \
    X(delay_stream, 1)

#define SLUICE_TEST_CALL(name, weight) name,
enum class Action { SLUICE_TEST_CALLS(SLUICE_TEST_CALL) };
#undef SLUICE_TEST_CALL

/// What follows the action. An echo uploads, one word down, what the download is still to write.
enum class Sequel { none, download, download_and_echo, blocking_read, pitched_read };

struct Operation {
    Action action = Action::launch;
    Sequel sequel = Sequel::none;
    std::size_t thread = 0;
    std::size_t lane = 0;
    std::size_t other_lane = 0;  ///< the same, unless it borrows
    std::size_t place = 0;       ///< in the first half of the lane
    Word launches = 0;
    Word value = 0;

    [[nodiscard]] std::array<Word, written_words> uploaded() const { return {value, ~value, value / 3}; }
};

struct Program {
    std::size_t devices = 1;
    std::size_t lanes = 2;
    std::size_t threads = 1;
    std::vector<Operation> operations;
};

/// What each operation downloaded, or zeros, followed by the last contents of every lane.
using Downloads = std::vector<LaneWords>;

/// With no devices allowed, it has only the legacy stream of the first.
Program generate(std::uint64_t seed, std::size_t length, std::size_t most_devices);
Downloads interpret_serially(const Program& program);
std::string describe(const Program& program);

}  // namespace sluice::test::random_calls
