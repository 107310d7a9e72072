// The latest failures' messages. They belong to no thread, because the node that asks may run on another.
#include <deque>
#include <mutex>

#include "calls.hpp"

namespace sluice::labview {
namespace {

static_assert(SLUICE_LV_TIMEOUT == SLUICE_LV_FIRST_ERROR + SLUICE_TIMEOUT);
static_assert(SLUICE_LV_FULL == SLUICE_LV_FIRST_ERROR + SLUICE_FULL);
static_assert(SLUICE_LV_ABORTED == SLUICE_LV_FIRST_ERROR + SLUICE_ABORTED);

constexpr std::size_t most_messages = 256;

struct Message {
    Handle subject;
    std::int32_t code;
    std::string text;
};

struct Messages {
    std::mutex mutex;
    /// Newest first, and one for each subject and code, so that a polling loop displaces no other.
    std::deque<Message> latest;

    auto find(Handle subject, std::int32_t code) {
        return std::find_if(latest.begin(), latest.end(), [&](const Message& message) {
            return message.subject == subject && message.code == code;
        });
    }
};

Messages& messages() {
    static auto* const instance = new Messages;
    return *instance;
}

std::string message_for(Handle subject, std::int32_t code) {
    if (code == 0) return {};
    if (!runtime::is_forked) {
        const std::lock_guard lock(messages().mutex);
        if (const auto found = messages().find(subject, code); found != messages().latest.end())
            return found->text;
    }
    return sluice_status_name(code > SLUICE_LV_FIRST_ERROR ? code - SLUICE_LV_FIRST_ERROR : -1);
}

}  // namespace

std::int32_t note_failure(Handle subject, sluice_status status, const char* message) noexcept {
    const std::int32_t code = SLUICE_LV_FIRST_ERROR + status;
    if (runtime::is_forked) return code;
    try {
        const std::lock_guard lock(messages().mutex);
        auto& latest = messages().latest;
        if (const auto old = messages().find(subject, code); old != latest.end()) latest.erase(old);
        if (latest.size() == most_messages) latest.pop_back();
        latest.push_front({subject, code, message});
    } catch (const std::bad_alloc&) {
        return code;
    }
    return code;
}

}  // namespace sluice::labview

int32_t sluice_lv_message(uint64_t handle, int32_t code, char* text, int32_t capacity) {
    if (text == nullptr || capacity < 1) {
        return sluice::labview::note_failure(0, SLUICE_INVALID_ARGUMENT, "there is no room for the message");
    }
    try {
        sluice::api::copy_text({text, static_cast<std::size_t>(capacity)},
                               sluice::labview::message_for(handle, code));
        return 0;
    } catch (const std::bad_alloc&) {
        return SLUICE_LV_FIRST_ERROR + SLUICE_NO_MEMORY;
    }
}
