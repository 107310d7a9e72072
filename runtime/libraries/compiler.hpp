// The steps from source text and options, as users give them, to code.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "workers/base/status.hpp"

namespace sluice::runtime {

/// NVRTC finds headers as nvcc does, but reads only plain text, and any amount of it. So the headers are
/// looked over first, and those that it could not take from the disk are given to it from memory.
struct Sources {
    std::string main;
    /// By the full paths under which they are now included. One that is past a limit, or is no text, is an
    /// #error, since its #include may be one that the preprocessor skips.
    std::map<std::string, std::string> headers;
    /// Of all the headers, those on the disk too.
    std::size_t digest = 0;
};

/// `folder` is the source's own, or empty if it is in no file. `search` has the others, in order.
Sources gather_sources(const std::string& source, const std::string& folder,
                       const std::vector<std::string>& search);

/// Of a source and all its headers together.
inline constexpr std::size_t most_source_bytes = std::size_t{64} << 20U;

/// Text as an editor saved it, changed only where NVRTC would refuse or misread it: a byte-order mark,
/// UTF-16, Windows's code page, a lone CR for a line's end, and what follows the end.
Expected<std::string> text_for_nvrtc(std::string_view saved);

struct CompilerOptions {
    /// As NVRTC takes them, without those for include folders.
    std::vector<std::string> words;
    /// Absolute.
    std::vector<std::string> include_folders;
    bool names_architecture = false;
};

/// An option begins at a line's start, or at a word such as -x or --x that is outside quotes and brackets.
/// All up to the next is its value, so a path with spaces needs no quotes.
Expected<CompilerOptions> parse_compiler_options(std::string_view given);

/// For a cubin of that architecture (90 for sm_90); or if NVRTC is older than it, for the nearest PTX.
Expected<std::string> architecture_option(int wanted);

struct Compiled {
    /// Empty if the options ask for PTX.
    std::string cubin;
    std::string ptx;
    /// Of the instance.
    std::string mangled_name;

    [[nodiscard]] const std::string& image() const { return cubin.empty() ? ptx : cubin; }
};

/// `name` is the source's, in messages. `instance`, unless empty, names a kernel to instantiate. `log`
/// receives the compiler's, whatever the outcome.
Expected<Compiled> run_nvrtc(const Sources& sources, const std::string& name,
                             const std::vector<std::string>& words, const std::string& instance,
                             std::string& log);

}  // namespace sluice::runtime
