// Source text in the system's code page, as LabVIEW passes it. A manifest makes that page Shift-JIS here.
#include <cstdio>

#include "runtime/libraries/compiler.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): Windows's
extern "C" __declspec(dllimport) unsigned GetACP();

int main() {
    if (GetACP() != 932) {
        std::puts("skipped: this test needs the code page Shift-JIS");
        return 77;
    }
    // The letter's second byte is a backslash, which would join the next line to the comment.
    auto text = sluice::runtime::text_for_nvrtc("// \x95\x5c\r\n#define BINS 4096\r\n");
    return text.ok() && *text == "// \xe8\xa1\xa8\r\n#define BINS 4096\r\n" ? 0 : 1;
}
