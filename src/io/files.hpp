#pragma once

#include <filesystem>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

namespace airsum::io {

/// Writes the concatenation of `parts` atomically: a failure leaves the previous file unchanged. If
/// `is_durable`, this also holds after a power failure.
void write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> parts,
                bool is_durable = false);

/// Throws InputError if `path` is not writable, so that a run fails before it starts.
/// `pending_directory` is a directory that will be created before the write.
void check_writable(const std::filesystem::path& path,
                    const std::filesystem::path& pending_directory = {});

/// Returns the contents of a file. Throws InputError if it is larger than `max_bytes`.
std::string read_file(const std::filesystem::path& path, std::size_t max_bytes);

template <class T>
std::string_view as_byte_view(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

/// An open file whose error messages include its path. Read errors throw InputError, and write
/// errors throw RunError.
class File {
 public:
  static File open(const std::filesystem::path& path);
  /// Opens a directory for `try_lock`.
  static File open_directory(const std::filesystem::path& path);
  static File create(const std::filesystem::path& path);
  /// Creates the file if it does not exist.
  static File open_for_append(const std::filesystem::path& path);

  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  [[nodiscard]] std::size_t size() const;
  /// Returns the size. Throws InputError if it exceeds `max_bytes`.
  [[nodiscard]] std::size_t get_checked_size(std::size_t max_bytes) const;
  /// Thread-safe.
  void read(std::size_t offset, void* out, std::size_t bytes) const;
  void append(std::string_view bytes);
  /// Sets the write offset to 0.
  void rewind();
  void truncate(std::size_t bytes);
  /// Blocks until the written data is on the storage device.
  void sync();
  /// Returns false if another process holds the lock. Closing the file releases the lock.
  [[nodiscard]] bool try_lock() const;

  /// Throws an InputError that includes the path and `reason`.
  [[noreturn]] void throw_read_error(std::string_view reason) const;

 private:
  friend class AtomicFileWriter;

  File(std::filesystem::path path, int flags);

  std::filesystem::path path_;
  int descriptor_;
};

/// Replaces `path` atomically on `commit`, and preserves its mode and owner. Until then the file is
/// unnamed (O_TMPFILE) if the file system supports it, so a killed process leaves no temporary
/// file.
class AtomicFileWriter {
 public:
  explicit AtomicFileWriter(const std::filesystem::path& path);
  AtomicFileWriter(const AtomicFileWriter&) = delete;
  AtomicFileWriter& operator=(const AtomicFileWriter&) = delete;
  ~AtomicFileWriter();

  File& get_file() { return file_; }
  void commit();

  /// Removes the temporary files that killed processes have left in `directory`.
  static void remove_stale_files(const std::filesystem::path& directory);

 private:
  [[nodiscard]] File open_file(const std::filesystem::path& path) const;
  std::filesystem::path target_;          ///< Empty if the file is written in place
  std::filesystem::path temporary_path_;  ///< The path before the rename
  File file_;
};

}  // namespace airsum::io
