#include "runtime/images/graph_hazards.hpp"

#ifdef SLUICE_DECOMPRESSES
#include <lz4.h>
#include <zstd.h>
#endif

#include <mutex>
#include <unordered_set>

#include "runtime/images/image.hpp"
#include "runtime/images/symbols.hpp"
#include "workers/base/log.hpp"
#include "workers/base/platform/library.hpp"
#include "workers/base/threading/job_thread.hpp"
#include "workers/device/worker.hpp"

namespace sluice::runtime {
namespace {

/// From here on, instructions are 16 bytes each, and of one layout.
constexpr std::uint64_t first_readable_architecture = 70;

/// %gridid is in the launch's constant bank. An instruction's first word names a bank and an offset together.
bool reads_grid_id(Bytes code, std::uint64_t architecture) {
    constexpr std::uint64_t load_constant = 0xb82;
    constexpr std::uint64_t load_uniform_constant = 0x7ac;
    const bool is_blackwell = architecture >= 100;
    const std::uint64_t place = is_blackwell ? 0x140 : 0x30;
    for (std::size_t at = 0; at + 16 <= code.size(); at += 16) {
        const std::uint64_t word = field<std::uint64_t>(code, at);
        const std::uint64_t opcode = word & 0xfff;
        const bool is_uniform = is_blackwell && opcode == load_uniform_constant;
        const std::uint64_t named = (word & ((std::uint64_t{1} << 59U) - 1)) >> (is_uniform ? 37 : 38);
        if (named - place >= sizeof(std::uint64_t)) continue;
        // Before Blackwell most instructions can take a constant, in two of their forms.
        const std::uint64_t form = opcode >> 9U;
        if (is_blackwell ? is_uniform || opcode == load_constant : form == 3 || form == 5) return true;
    }
    return false;
}

bool has_references(Bytes symbols) {
    constexpr std::size_t symbol_bytes = 24;
    // A texture, a surface and a sampler.
    constexpr std::uint64_t first_type = 10;
    constexpr std::uint64_t last_type = 12;
    for (std::size_t at = 0; at < symbols.size(); at += symbol_bytes) {
        const std::uint64_t type = field<std::uint8_t>(symbols, at + 4) & 15;
        if (type >= first_type && type <= last_type) return true;
    }
    return false;
}

void note_printing(std::string_view names) {
    if (names.find("printf") != std::string_view::npos) kernels_may_print = true;
}

std::size_t hash_of(std::string_view name) { return std::hash<std::string_view>()(name); }

void examine_cubin(Bytes image, Findings& found) {
    constexpr std::uint64_t cuda_machine = 190;
    constexpr std::uint64_t symbol_table = 2;
    constexpr std::string_view code_prefix = ".text.";
    constexpr std::string_view parameters_prefix = ".nv.constant0.";
    for_each_elf_section(image, [](const ElfSection& section) {
        if (section.name == ".strtab" || section.name == ".dynstr") note_printing(as_text(section.contents));
    });
    if (field<std::uint16_t>(image, 18) != cuda_machine) return;
    // Version 8 of the format moved it by a byte.
    const std::uint64_t architecture =
        field<std::uint8_t>(image, field<std::uint8_t>(image, 8) >= 8 ? 49 : 48);
    const bool is_readable = architecture >= first_readable_architecture;
    std::set<std::string_view> kernels;
    std::set<std::string_view> readers;
    bool are_all_unfit = false;
    for_each_elf_section(image, [&](const ElfSection& section) {
        if (section.name.starts_with(parameters_prefix))
            kernels.insert(section.name.substr(parameters_prefix.size()));
        if (section.type == symbol_table) are_all_unfit |= has_references(section.contents);
        if (section.name.starts_with(code_prefix) && is_readable &&
            reads_grid_id(section.contents, architecture)) {
            readers.insert(section.name.substr(code_prefix.size()));
        }
    });
    // Any kernel may call a device function.
    are_all_unfit |= !std::ranges::includes(kernels, readers);
    for (const std::string_view name : are_all_unfit ? kernels : readers) found.unfit.emplace(name);
    if (is_readable) std::ranges::transform(kernels, std::back_inserter(found.read), hash_of);
}

void examine_code(Bytes code, Findings& found) {
    if (field<std::uint32_t>(code, 0) == elf_magic) return examine_cubin(code, found);
    const std::string_view ptx = as_text(code);
    if (ptx.empty()) kernels_may_print = true;
    note_printing(ptx);
    const bool declares_references =
        std::ranges::any_of(std::array{".texref", ".surfref", ".samplerref"},
                            [&](const char* type) { return ptx.find(type) != std::string_view::npos; });
    const std::vector<std::string_view> kernels = ptx_kernels(ptx);
    for (const std::string_view name : declares_references ? kernels : ptx_kernels_using(ptx, "%gridid"))
        found.unfit.emplace(name);
    std::ranges::transform(kernels, std::back_inserter(found.read), hash_of);
}

/// Empty if it cannot be done.
std::vector<std::byte> decompress([[maybe_unused]] Bytes packed, [[maybe_unused]] bool is_zstd,
                                  std::uint64_t size) {
    std::vector<std::byte> code;
#ifdef SLUICE_DECOMPRESSES
    // Neither format packs better than this, short of a corrupt header.
    constexpr std::uint64_t best_ratio = 1 << 15;
    if (size >= most_image_bytes || size > best_ratio * packed.size()) return code;
    code.resize(size);
    const auto made = is_zstd ? ZSTD_decompress(code.data(), size, packed.data(), packed.size())
                              : static_cast<std::size_t>(LZ4_decompress_safe(
                                    as_text(packed).data(), reinterpret_cast<char*>(code.data()),
                                    static_cast<int>(packed.size()), static_cast<int>(size)));
    size = made;
#endif
    code.resize(size <= code.size() ? size : 0);
    return code;
}

/// The driver takes the newest machine code of the device's family, or else the newest PTX. Zero for an entry
/// that it would not take, or that cannot be read.
std::uint64_t preference(Bytes header, std::uint64_t device) {
    constexpr std::uint64_t ptx_kind = 1;
    constexpr std::uint64_t cubin_kind = 2;
    const std::uint64_t kind = field<std::uint16_t>(header, 0);
    const std::uint64_t architecture = field<std::uint32_t>(header, 28);
    if (architecture > device) return 0;
    if (kind == cubin_kind && architecture / 10 == device / 10 && architecture >= first_readable_architecture)
        return device + architecture;
    return kind == ptx_kind ? architecture : 0;
}

/// Code as an image holds it.
struct PackedCode {
    Bytes bytes;
    /// Zero unless it is compressed.
    std::uint64_t unpacked_size = 0;
    bool is_zstd = false;
};

void add_code_of_fatbin(Bytes image, std::uint64_t device, std::vector<PackedCode>& all) {
    constexpr std::uint64_t lz4_flag = 0x2000;
    constexpr std::uint64_t zstd_flag = 0x8000;
    std::uint64_t best = 1;
    for_each_fatbin_entry(image,
                          [&](Bytes header, Bytes) { best = std::max(best, preference(header, device)); });
    for_each_fatbin_entry(image, [&](Bytes header, Bytes payload) {
        if (preference(header, device) != best) return;
        const std::uint64_t flags = field<std::uint64_t>(header, 40);
        all.push_back((flags & (lz4_flag | zstd_flag)) == 0
                          ? PackedCode{payload}
                          : PackedCode{part_of(payload, 0, field<std::uint32_t>(header, 16)),
                                       field<std::uint64_t>(header, 56), (flags & zstd_flag) != 0});
    });
}

std::vector<PackedCode> code_in(Bytes image, int architecture) {
    if (field<std::uint32_t>(image, 0) != fatbin_magic) return {{image}};
    std::vector<PackedCode> all;
    // The linker pads between fatbins.
    constexpr std::uint64_t alignment = 8;
    while (image.size() >= alignment) {
        const bool is_fatbin = field<std::uint32_t>(image, 0) == fatbin_magic;
        if (is_fatbin) add_code_of_fatbin(image, static_cast<std::uint64_t>(architecture), all);
        const std::uint64_t step =
            is_fatbin ? (fatbin_size(image) + alignment - 1) / alignment * alignment : 0;
        image = image.subspan(std::clamp<std::uint64_t>(step, alignment, image.size()));
    }
    return all;
}

void examine_packed(const PackedCode& code, Findings& found) {
    if (code.unpacked_size == 0) return examine_code(code.bytes, found);
    examine_code(decompress(code.bytes, code.is_zstd, code.unpacked_size), found);
}

void note_packed(const PackedCode& code) {
    Findings found;
    examine_packed(code, found);
    note_findings(std::move(found));
}

struct Hazards {
    std::mutex mutex;
    KernelNames unfit;
    std::unordered_set<std::size_t> read;
    std::atomic<std::size_t> left_to_helper = 0;
    /// Held while a library is read, so that no kernel of it is loaded meanwhile.
    std::mutex examining;
    std::set<std::pair<const void*, int>> examined;
};

Hazards& hazards() {
    static auto* const instance = new Hazards;
    return *instance;
}

JobThread& reading_helper() {
    static auto* const helper = new JobThread("sluice-images");
    return *helper;
}

}  // namespace

Findings examine_image(Bytes image, int architecture) {
    Findings found;
    for (const PackedCode& code : code_in(image, architecture)) examine_packed(code, found);
    return found;
}

void examine_soon(Bytes image, int architecture) {
    for (const PackedCode& code : code_in(image, architecture)) {
        if (code.unpacked_size == 0) {
            note_packed(code);
            continue;
        }
        JobThread& helper = reading_helper();
        // If the job fails, this stays up, and later kernels just take the longer way.
        ++hazards().left_to_helper;
        helper.post([code, copy = std::vector(code.bytes.begin(), code.bytes.end())] {
            note_packed({copy, code.unpacked_size, code.is_zstd});
            --hazards().left_to_helper;
        });
    }
}

bool is_all_examined() { return hazards().left_to_helper == 0; }

void when_examined(std::function<void()> then) {
    if (is_all_examined()) return then();
    reading_helper().post(std::move(then));
}

bool note_findings(Findings findings) {
    const std::lock_guard lock(hazards().mutex);
    const std::size_t before = hazards().unfit.size();
    hazards().unfit.merge(findings.unfit);
    hazards().read.insert(findings.read.begin(), findings.read.end());
    return hazards().unfit.size() != before;
}

bool is_fit_for_graphs(std::string_view name, bool is_on_host) {
    std::unique_lock lock(hazards().mutex);
    const bool is_read = is_on_host || hazards().read.contains(hash_of(name));
    if (is_read && !hazards().unfit.contains(name)) return true;
    lock.unlock();
    if (!is_read) kernels_may_print = true;
    log::write(log::Level::info, name, " stays out of graphs", is_read ? "" : ": its code could not be read");
    return false;
}

void examine_library_of(const void* function, int architecture) {
    const Bytes code = platform::device_code_beside(function);
    if (code.empty()) kernels_may_print = true;
    const std::lock_guard lock(hazards().examining);
    if (hazards().examined.contains({code.data(), architecture})) return;
    note_findings(examine_image(code, architecture));
    hazards().examined.emplace(code.data(), architecture);
}

void forget_examined_libraries() {
    const std::lock_guard lock(hazards().examining);
    hazards().examined.clear();
}

}  // namespace sluice::runtime
