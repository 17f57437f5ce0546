#pragma once

// The binary encoding of messages and checkpoints. Numbers are little-endian and unpadded. A
// string, vector or map starts with an 8-byte length, an optional with a byte of 0 or 1, and a
// variant with a 1-byte index. A struct is encoded as the values that its `serialize` function
// lists.

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace airsum {

static_assert(std::endian::native == std::endian::little);

class FormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Returns the error message for a stored file whose `format` is not supported.
std::string describe_unsupported_format(std::string_view format, std::uint64_t max_format);

/// A bidirectional archive: one `serialize` function both writes and reads a type. Reading throws
/// FormatError on invalid input, and allocates memory only in proportion to the input size.
class Archive {
 public:
  static constexpr std::uint32_t kCurrentFormat = UINT32_MAX;

  Archive() = default;
  /// Opens `bytes` for reading. `format` is the format version of the checkpoint that contains
  /// them.
  explicit Archive(std::string_view bytes, std::uint32_t format = kCurrentFormat)
      : is_reading_(true), format_(format), input_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (serialize_value(values), ...);
  }

  [[nodiscard]] bool is_reading() const { return is_reading_; }
  /// True if the input has the fields that checkpoint format version `format` introduced.
  [[nodiscard]] bool has_format(std::uint32_t format) const { return format_ >= format; }
  [[nodiscard]] bool is_exhausted() const { return is_reading_ && input_.empty(); }
  std::string release_bytes() { return std::move(output_); }

  // The `require` functions throw FormatError if the archive is reading and the condition is false.
  // `field` is the value's name in the message, such as "CsiFeedback.noise_variance".

  void require(bool is_valid, std::string_view message) const {
    if (is_reading_ && !is_valid) throw FormatError(std::string(message));
  }
  /// The bounds are inclusive.
  template <std::integral T>
  void require_range(std::string_view field, T value, std::integral auto min,
                     std::integral auto max) const {
    if (is_reading_ && (std::cmp_less(+value, +min) || std::cmp_greater(+value, +max))) {
      throw_out_of_range(field, std::to_string(value), std::to_string(min), std::to_string(max));
    }
  }
  void require_range(std::string_view field, double value, double min, double max) const;
  /// Positive and finite.
  void require_positive(std::string_view field, double value) const;
  void require_finite(std::string_view field, double value) const;
  /// The input must be exhausted.
  void require_end() const;

 private:
  [[noreturn]] static void throw_out_of_range(std::string_view field, std::string_view value,
                                              std::string_view min, std::string_view max);
  [[noreturn]] void throw_truncated(std::uint64_t count, std::size_t element_bytes) const;

  void transfer_bytes(void* data, std::size_t byte_count) {
    if (byte_count == 0) return;
    if (!is_reading_) {
      output_.append(static_cast<const char*>(data), byte_count);
      return;
    }
    if (byte_count > input_.size()) throw_truncated(byte_count, 1);
    std::memcpy(data, input_.data(), byte_count);
    input_.remove_prefix(byte_count);
  }

  std::size_t serialize_length(std::uint64_t count, std::size_t min_element_bytes) {
    serialize_value(count);
    if (is_reading_ && count > input_.size() / min_element_bytes)
      throw_truncated(count, min_element_bytes);
    return count;
  }

  template <class T>
  void serialize_value(T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      transfer_bytes(&value, sizeof value);
    } else if constexpr (!std::is_empty_v<T>) {
      serialize(*this, value);
    }
  }

  void serialize_value(bool& value) {
    std::uint8_t byte = value ? 1 : 0;
    serialize_value(byte);
    require_range("boolean", byte, 0, 1);
    value = byte == 1;
  }

  void serialize_value(std::string& text) {
    text.resize(serialize_length(text.size(), 1));
    transfer_bytes(text.data(), text.size());
  }

  template <class T, class Allocator>
  void serialize_value(std::vector<T, Allocator>& values) {
    if constexpr (std::is_arithmetic_v<T>) {
      values.resize(serialize_length(values.size(), sizeof(T)));
      transfer_bytes(values.data(), values.size() * sizeof(T));
    } else {
      const std::size_t count = serialize_length(values.size(), 1);
      values.resize(std::min(count, values.size()));
      for (std::size_t n = 0; n < count; ++n)
        serialize_value(n < values.size() ? values[n] : values.emplace_back());
    }
  }

  template <class Key, class Value>
  void serialize_value(std::map<Key, Value>& values) {
    auto iterator = values.begin();
    for (std::size_t remaining_count = serialize_length(values.size(), 1); remaining_count > 0;
         --remaining_count) {
      Key key = is_reading_ ? Key() : (iterator++)->first;
      serialize_value(key);
      serialize_value(values[key]);
    }
  }

  template <class T>
  void serialize_value(std::optional<T>& value) {
    bool has_value = value.has_value();
    serialize_value(has_value);
    if (!has_value) return value.reset();
    serialize_value(value ? *value : value.emplace());
  }

  template <class... Alternatives>
  void serialize_value(std::variant<Alternatives...>& value) {
    auto index = static_cast<std::uint8_t>(value.index());
    serialize_value(index);
    require_range("variant index", index, 0, sizeof...(Alternatives) - 1);
    std::uint8_t candidate_index = 0;
    if (is_reading_) ((candidate_index++ == index ? void(value = Alternatives()) : void()), ...);
    std::visit([this](auto& alternative) { this->serialize_value(alternative); }, value);
  }

  bool is_reading_ = false;
  std::uint32_t format_ = kCurrentFormat;
  std::string_view input_;
  std::string output_;
};

/// Transfers the length of a container of fixed capacity as one byte, and resizes the container.
void serialize_size(Archive& archive, std::string_view field, auto& values) {
  auto size = static_cast<std::uint8_t>(values.size());
  archive(size);
  archive.require_range(field, size, 0, values.capacity());
  values.resize(size);
}

}  // namespace airsum
