// Only its own thread can name a per-thread stream, so a long run on one is queued on a stream in its place.
#pragma once

#include "streams.hpp"

namespace sluice::shim {

/// One thread's. Events join it to the per-thread stream at each end of a run.
class Substitute {
public:
    Substitute() = default;
    Substitute(const Substitute&) = delete;
    Substitute& operator=(const Substitute&) = delete;
    ~Substitute() { drop(); }

    /// The stream to queue on, which follows all that is on `own`, or null. Their context must be current.
    Stream* enter(Stream& own) { return is_entered_ || join(own) ? stream_.get() : nullptr; }
    [[nodiscard]] bool is_entered() const { return is_entered_; }
    /// Has the per-thread stream follow what was queued.
    void leave() {
        if (std::exchange(is_entered_, false)) join_back();
    }

    [[nodiscard]] CUresult take_late_failure() const;

private:
    bool make(Stream& own);
    bool join(Stream& own);
    void join_back();
    bool order(Stream& earlier, Stream& later) const;
    void drop();

    std::shared_ptr<Stream> own_;
    std::shared_ptr<Stream> stream_;
    CUevent joint_ = nullptr;
    bool is_entered_ = false;
    std::uint32_t refused_runs_ = 0;
};

}  // namespace sluice::shim
