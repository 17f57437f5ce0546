#include "records/capture_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "records/file_names.hpp"

namespace airsum::records {

CaptureReader::CaptureReader(const std::filesystem::path& metadata_path,
                             std::span<const CaptureSegment> captures)
    : file_(io::File::open(
          std::filesystem::path(metadata_path).replace_extension(kSigmfDataExtension))) {
  if (!captures.empty()) require_sample_count(captures.back().first_sample);
  for (std::size_t index = 0; index < captures.size(); ++index) {
    CaptureSegment capture = captures[index];
    const std::size_t end = index + 1 < captures.size() ? captures[index + 1].first_sample
                                                        : file_.size() / sizeof(Sample);
    capture.sample_count = end - capture.first_sample;
    captures_.insert_or_assign(capture.start_tick, capture);
  }
}

void CaptureReader::require_sample_count(std::size_t sample_count) const {
  if (const std::size_t count = file_.size() / sizeof(Sample); count < sample_count) {
    file_.throw_read_error(
        fmt::format("the file is truncated: it has {} samples, and its metadata needs at least {}",
                    count, sample_count));
  }
}

void CaptureReader::read_samples(Tick start, std::span<Sample> samples) const {
  while (!samples.empty()) {
    const auto next = captures_.upper_bound(start);
    const CaptureSegment capture =
        next == captures_.begin() ? CaptureSegment{{}, start, 0, 0} : std::prev(next)->second;
    const auto offset = static_cast<std::size_t>(start - capture.start_tick);
    if (offset >= capture.sample_count)
      file_.throw_read_error(fmt::format("no capture contains tick {}", start));
    const std::size_t count = std::min(capture.sample_count - offset, samples.size());
    file_.read((capture.first_sample + offset) * sizeof(Sample), samples.data(),
               count * sizeof(Sample));
    start += static_cast<Tick>(count);
    samples = samples.subspan(count);
  }
}

phy::Spectrum CaptureReader::read_symbol(Tick start, phy::Ofdm& ofdm,
                                         const phy::Equaliser& equaliser) const {
  const phy::Numerology& numerology = ofdm.get_numerology();
  std::array<Sample, phy::kMaxFftSize> storage;
  const std::span window = std::span(storage).first(numerology.get_fft_size());
  read_samples(start + numerology.get_window_start(), window);
  phy::Spectrum rx_symbols(numerology);
  ofdm.demodulate_symbol(window, rx_symbols);
  phy::Spectrum values(numerology);
  equaliser.equalise_symbol(rx_symbols, values);
  return values;
}

}  // namespace airsum::records
