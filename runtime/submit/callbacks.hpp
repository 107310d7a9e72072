#pragma once

#include "runtime/submit/tickets.hpp"

namespace sluice::runtime {

using Callback = void (*)(void* user, std::int32_t outcome, const char* message);

/// Has the one callback thread call `callback` once, when the command has ended.
Status add_callback(Ticket ticket, Callback callback, void* user);

/// Counts a user's function as one that the client's closing waits for, as long as it lives.
class PendingCallback {
public:
    explicit PendingCallback(std::shared_ptr<Client> client);
    PendingCallback(const PendingCallback&) = delete;
    PendingCallback& operator=(const PendingCallback&) = delete;
    ~PendingCallback();

private:
    std::shared_ptr<Client> client_;
};

/// Starts the callback thread, so that posting to it later cannot fail for want of one.
void prepare_callbacks();
/// Has the callback thread run `job`, unless the process is exiting.
void post_callback(std::function<void()> job);

}  // namespace sluice::runtime
