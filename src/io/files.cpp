#include "io/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include <sys/stat.h>
#include <csignal>
#include <cstdlib>
#include "core/error.hpp"

namespace airsum::io {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_write_error(const fs::path& path) {
  throw RunError(fmt::format("cannot write {}: {}", path.string(), std::strerror(errno)));
}

/// Returns an empty path for a device or a pipe, which a rename would replace.
fs::path get_rename_target(const fs::path& path) {
  return fs::exists(path) && !fs::is_regular_file(path) ? fs::path() : fs::weakly_canonical(path);
}

}  // namespace

File::File(fs::path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

File File::open(const fs::path& path) {
  // Without O_NONBLOCK, opening a pipe would block until it has a writer, before its type is
  // checked.
  File file(path, O_RDONLY | O_NONBLOCK);
  if (file.descriptor_ < 0) file.throw_read_error(std::strerror(errno));
  if (fs::is_directory(path)) file.throw_read_error("it is a directory, not a file");
  if (!fs::is_regular_file(path)) file.throw_read_error("it is not a regular file");
  return file;
}

File File::open_directory(const fs::path& path) {
  File file(path, O_RDONLY | O_DIRECTORY);
  if (file.descriptor_ < 0) file.throw_read_error(std::strerror(errno));
  return file;
}

File File::create(const fs::path& path) {
  File file(path, O_WRONLY | O_CREAT | O_TRUNC);
  if (file.descriptor_ < 0) throw_write_error(path);
  return file;
}

File File::open_for_append(const fs::path& path) {
  File file(path, O_WRONLY | O_CREAT | O_APPEND);
  if (file.descriptor_ < 0) throw_write_error(path);
  return file;
}

std::size_t File::size() const { return fs::file_size(path_); }

std::size_t File::get_checked_size(std::size_t max_bytes) const {
  const std::size_t bytes = size();
  if (bytes > max_bytes)
    throw_read_error(
        fmt::format("it has {} bytes, and the limit is {} KiB", bytes, max_bytes / 1024));
  return bytes;
}

void File::read(std::size_t offset, void* out, std::size_t bytes) const {
  for (std::size_t bytes_read = 0; bytes_read < bytes;) {
    const ssize_t count = ::pread(descriptor_, static_cast<char*>(out) + bytes_read,
                                  bytes - bytes_read, static_cast<off_t>(offset + bytes_read));
    if (count <= 0) throw_read_error(count == 0 ? "it is truncated" : std::strerror(errno));
    bytes_read += count;
  }
}

void File::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0) throw_write_error(path_);
    bytes.remove_prefix(count);
  }
}

void File::rewind() {
  if (::lseek(descriptor_, 0, SEEK_SET) != 0) throw_write_error(path_);
}

void File::truncate(std::size_t bytes) {
  if (::ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0) throw_write_error(path_);
}

void File::sync() {
  if (::fdatasync(descriptor_) != 0) throw_write_error(path_);
}

// Returns true if the file system does not support locks, as on some network file systems.
bool File::try_lock() const {
  return ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

void File::throw_read_error(std::string_view reason) const {
  throw InputError(fmt::format("cannot read {}: {}", path_.string(), reason));
}

void check_writable(const fs::path& path, const fs::path& pending_directory) {
  const auto throw_input_error = [&](std::string_view reason) {
    throw InputError(fmt::format("cannot write {}: {}", path.string(), reason));
  };
  if (path.empty() || fs::is_directory(path)) throw_input_error("it does not name a file");
  if (fs::exists(path) && !fs::is_regular_file(path)) return;
  // A rename would replace a read-only file.
  if (fs::exists(path) && ::access(path.c_str(), W_OK) != 0)
    throw_input_error(std::strerror(errno));
  const auto normalize_path = [](const fs::path& relative_path) {
    return fs::weakly_canonical(fs::absolute(relative_path));
  };
  const fs::path directory = normalize_path(path).parent_path();
  if (!pending_directory.empty() && normalize_path(pending_directory) / "" == directory / "")
    return;
  if (access((directory / "").c_str(), W_OK) != 0) throw_input_error(std::strerror(errno));
}

std::string read_file(const fs::path& path, std::size_t max_bytes) {
  const File file = File::open(path);
  std::string bytes(file.get_checked_size(max_bytes), ' ');
  file.read(0, bytes.data(), bytes.size());
  return bytes;
}

void write_file(const fs::path& path, std::initializer_list<std::string_view> parts,
                bool is_durable) {
  AtomicFileWriter writer(path);
  for (const std::string_view part : parts) writer.get_file().append(part);
  if (is_durable) writer.get_file().sync();
  writer.commit();
}

AtomicFileWriter::AtomicFileWriter(const fs::path& path)
    : target_(get_rename_target(fs::absolute(path))),
      temporary_path_(fmt::format("{}.{}.partial", target_.string(), ::getpid())),
      file_(open_file(path)) {
  file_.path_ = path;  // Error messages show the target path
  struct stat status{};
  if (target_.empty() || ::stat(target_.c_str(), &status) != 0) return;
  // Best effort: only root can preserve another user's ownership, and some file systems have no
  // modes.
  std::ignore = ::fchown(file_.descriptor_, status.st_uid, status.st_gid);
  ::fchmod(file_.descriptor_, status.st_mode & ALLPERMS);
}

File AtomicFileWriter::open_file(const fs::path& path) const {
  if (target_.empty()) return File::create(path);
  File unnamed(target_.parent_path(), O_WRONLY | O_TMPFILE);
  if (unnamed.descriptor_ >= 0) return unnamed;
  File named(temporary_path_, O_WRONLY | O_CREAT | O_TRUNC);  // NFS has no O_TMPFILE
  if (named.descriptor_ < 0) throw_write_error(path);
  return named;
}

AtomicFileWriter::~AtomicFileWriter() {
  std::error_code ignored;
  if (!target_.empty()) fs::remove(temporary_path_, ignored);
}

void AtomicFileWriter::commit() {
  if (target_.empty()) return;
  struct stat status{};
  if (::fstat(file_.descriptor_, &status) == 0 && status.st_nlink == 0) {
    const auto link_as = [&](const fs::path& name) {
      return ::linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", file_.descriptor_).c_str(),
                      AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
    };
    if (link_as(target_)) return target_.clear();
    ::unlink(temporary_path_.c_str());
    if (!link_as(temporary_path_)) throw_write_error(file_.path_);
  }
  if (::rename(temporary_path_.c_str(), target_.c_str()) != 0) throw_write_error(file_.path_);
  target_.clear();
}

void AtomicFileWriter::remove_stale_files(const fs::path& directory) {
  for (const fs::path& path : fs::directory_iterator(directory)) {
    const std::string suffix = path.stem().extension();
    if (path.extension() != ".partial" || suffix.empty()) continue;
    const auto pid = static_cast<pid_t>(std::strtol(&suffix[1], nullptr, 10));
    if (pid > 0 && ::kill(pid, 0) != 0 && errno == ESRCH) fs::remove(path);
  }
}

}  // namespace airsum::io
