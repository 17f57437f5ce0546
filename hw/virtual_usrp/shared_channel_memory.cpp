#include "hw/virtual_usrp/shared_channel_memory.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "core/error.hpp"
#include "hw/virtual_usrp/shared_config_codec.hpp"

namespace airsum::hw::virtual_usrp {
namespace {

/// The header is followed by the encoded EmulatorConfig, and then by the rings.
struct Header {
  /// Written last. Depends on the layout, so that incompatible releases cannot attach.
  std::atomic<std::uint64_t> magic;
  std::size_t rings_offset;
  std::atomic<std::uint64_t> pattern_version;  ///< Incremented by each set_pattern
  std::array<std::atomic<std::uint8_t>, kMaxRisElements> element_states;
};

constexpr std::uint64_t kMagic =
    Seed(sizeof(Header) + sizeof(EmulatorConfig)).derive_seed("airsum air 2").generate_u64(0);
constexpr std::size_t kHeaderBytes = 4096 + kMaxRisElements;
static_assert(sizeof(Header) <= kHeaderBytes);
/// The owner locks this byte of the file, and the user of node n locks byte kRunningByte + 1 + n.
constexpr int kRunningByte = 0;

std::string get_file_path(const std::string& address) {
  return address.starts_with('/') ? address : "/dev/shm/airsum-air-" + address;
}

std::size_t compute_rings_offset(const EmulatorConfig& config) {
  constexpr std::size_t kPageBytes = 4096;
  return kHeaderBytes + ceil_div(encode_config(config, nullptr), kPageBytes) * kPageBytes;
}

std::size_t compute_size_bytes(const EmulatorConfig& config) {
  return compute_rings_offset(config) +
         config.node_count * SharedSampleRing::compute_size_bytes(config.settings.sample_rate);
}

}  // namespace

/// An open file with its locks and memory mapping.
class SharedChannelMemory::Mapping {
 public:
  explicit Mapping(int descriptor) : descriptor_(descriptor) {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() {
    if (memory_ != MAP_FAILED) ::munmap(memory_, size_);
    if (is_open()) ::close(descriptor_);
  }

  [[nodiscard]] bool is_open() const { return descriptor_ >= 0; }

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::byte* get_memory() const { return static_cast<std::byte*>(memory_); }
  [[nodiscard]] Header& get_header() const { return *static_cast<Header*>(memory_); }

  bool map_file() {
    if (!is_open()) return false;
    size_ = ::lseek(descriptor_, 0, SEEK_END);
    if (size_ < kHeaderBytes) return false;
    memory_ =
        ::mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, descriptor_, 0);
    return memory_ != MAP_FAILED;
  }

  [[nodiscard]] bool try_lock(int byte_offset) const {
    struct flock range = make_byte_lock(byte_offset);
    return ::fcntl(descriptor_, F_OFD_SETLK, &range) == 0;
  }

  [[nodiscard]] bool is_locked_by_other_owner(int byte_offset) const {
    struct flock range = make_byte_lock(byte_offset);
    return ::fcntl(descriptor_, F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
  }

 private:
  static struct flock make_byte_lock(int byte_offset) {
    return {
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte_offset, .l_len = 1, .l_pid = 0};
  }

  int descriptor_;
  void* memory_ = MAP_FAILED;
  std::size_t size_ = 0;
};

SharedChannelMemory::SharedChannelMemory(const EmulatorConfig& config, const std::string& name)
    : address_(name), config_(config), is_named_(!name.empty()) {
  const std::string path = get_file_path(name);
  if (is_named_) {
    if (Mapping(::open(path.c_str(), O_RDWR | O_CLOEXEC)).is_locked_by_other_owner(kRunningByte)) {
      throw InputError(fmt::format(
          "a channel emulator named '{}' is already running; stop it, or change emulator.air",
          name));
    }
    ::unlink(path.c_str());
  }
  const int file_descriptor =
      is_named_ ? ::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
                : ::memfd_create("airsum-air", MFD_CLOEXEC);
  mapping_ = std::make_shared<Mapping>(file_descriptor);
  if (!is_named_) address_ = fmt::format("/proc/self/fd/{}", file_descriptor);
  // Preallocate a named file: a full /dev/shm would otherwise raise SIGBUS on a later write.
  const auto size_bytes = static_cast<off_t>(compute_size_bytes(config));
  if (file_descriptor < 0 || !mapping_->try_lock(kRunningByte) ||
      (is_named_ ? ::fallocate(file_descriptor, 0, 0, size_bytes)
                 : ::ftruncate(file_descriptor, size_bytes)) != 0 ||
      !mapping_->map_file()) {
    const std::string reason = std::strerror(errno);
    if (is_named_ && file_descriptor >= 0) ::unlink(path.c_str());
    throw RunError(
        fmt::format("cannot allocate {} MB of shared memory for the channel emulator at {}: {}",
                    size_bytes >> 20, get_file_path(address_), reason));
  }
  encode_config(config, mapping_->get_memory() + kHeaderBytes);
  mapping_->get_header().rings_offset = compute_rings_offset(config);
  mapping_->get_header().magic = kMagic;
}

SharedChannelMemory::SharedChannelMemory(std::string address)
    : address_(std::move(address)),
      mapping_(
          std::make_shared<Mapping>(::open(get_file_path(address_).c_str(), O_RDWR | O_CLOEXEC))) {
  if (!mapping_->is_open() && errno != ENOENT) {
    throw RunError(
        fmt::format("cannot open the channel emulator '{}': {}", address_, std::strerror(errno)));
  }
  if (!mapping_->is_locked_by_other_owner(kRunningByte) || !mapping_->map_file() ||
      mapping_->get_header().magic == 0) {
    throw RunError(fmt::format(
        "no channel emulator named '{}' is running; start `airsum air CONFIG` first", address_));
  }
  const std::span<const std::byte> memory(mapping_->get_memory(), mapping_->size());
  const std::optional config = mapping_->get_header().magic == kMagic
                                   ? decode_config(memory.subspan(kHeaderBytes), mapping_)
                                   : std::nullopt;
  if (!config || memory.size() != compute_size_bytes(*config)) {
    throw RunError(fmt::format(
        "the channel emulator '{}' was started by an incompatible release of airsum", address_));
  }
  config_ = *config;
}

SharedChannelMemory::~SharedChannelMemory() {
  if (is_named_) ::unlink(get_file_path(address_).c_str());
}

SharedSampleRing SharedChannelMemory::get_ring(int node_id) const {
  return {mapping_->get_memory() + mapping_->get_header().rings_offset +
              node_id * SharedSampleRing::compute_size_bytes(get_sample_rate()),
          get_sample_rate(), node_id};
}

void SharedChannelMemory::set_pattern(const RisPattern& pattern) {
  std::ranges::copy(pattern, mapping_->get_header().element_states.begin());
  ++mapping_->get_header().pattern_version;
}

bool SharedChannelMemory::read_pattern_if_changed(std::uint64_t& version,
                                                  RisPattern& pattern) const {
  const Header& header = mapping_->get_header();
  if (version == header.pattern_version) return false;
  version = header.pattern_version;
  std::copy_n(header.element_states.begin(), pattern.size(), pattern.begin());
  return true;
}

void SharedChannelMemory::claim_node(int node_id) {
  if (node_id < 0 || node_id >= config_.node_count) {
    throw RunError(fmt::format("invalid node={}: the channel emulator has nodes 0 to {}", node_id,
                               config_.node_count - 1));
  }
  if (!mapping_->try_lock(kRunningByte + 1 + node_id)) {
    throw RunError(
        fmt::format("node {} of the channel emulator is in use by another program", node_id));
  }
  get_ring(node_id).discard_packets_after(
      ms_to_ticks(1e3 * config_.get_node_clock(node_id).get_time_s() + config_.host_lead_ms,
                  get_sample_rate()));
}

}  // namespace airsum::hw::virtual_usrp
