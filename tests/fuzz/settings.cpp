// Any name and value are accepted, or refused as a setting with a message.
#include <sluice/sluice.h>

#include <cstdlib>
#include <cstring>
#include <string>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string text(data, data + size);
    const std::string name = text.substr(0, text.find('='));
    // Those would create files wherever the input says.
    const auto holds = [&](const char* word) { return strcasestr(name.c_str(), word) != nullptr; };
    if (name.size() == text.size() || holds("log_file") || (holds("trace") && !holds("limit"))) return 0;

    sluice_error error{};
    const sluice_status status = sluice_configure(name.c_str(), &text[name.size() + 1], &error);
    if (status != SLUICE_OK && (status != SLUICE_INVALID_SETTING || error.message[0] == '\0')) std::abort();
    return 0;
}
