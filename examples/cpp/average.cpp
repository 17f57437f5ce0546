// Averages four devices' values over the emulated channel.

#include <airsum/airsum.hpp>
#include <iostream>

int main() try {
  constexpr std::size_t kDevices = 4;
  constexpr std::size_t kLength = 1000;
  std::vector<float> values;
  for (std::size_t device = 1; device <= kDevices; ++device) {
    values.insert(values.end(), kLength, static_cast<float>(device));
  }

  airsum::Link link({.settings = {{"channel.snr_db", "30"}, {"channel.fading", "none"}}});
  std::vector<float> mean(kLength);
  link.aggregate({values.data(), kDevices, kLength}, mean);
  std::cout << "The mean of 1 to 4 arrived as " << mean.front() << ", with an NMSE of "
            << link.last_round().at("nmse_db") << " dB\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
