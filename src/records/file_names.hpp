// The files of an output directory. docs/run-directory.md and docs/sweeps.md describe them.
#pragma once

#include <array>

namespace airsum::records {

inline constexpr const char* kCalibrationFileName = "calibration.json";
inline constexpr const char* kCheckpointFileName = "checkpoint.bin";
inline constexpr const char* kConfigFileName = "config.toml";
inline constexpr const char* kCurvesFileName = "curves.csv";
inline constexpr const char* kDevicesFileName = "devices.csv";
inline constexpr const char* kDiagnosticsFileName = "diagnostics.csv";
inline constexpr const char* kJournalFileName = "trials.bin";
inline constexpr const char* kLatencyFileName = "latency.csv";
inline constexpr const char* kModelFileName = "model.npy";
inline constexpr const char* kMonitorFileName = "monitor.csv";
inline constexpr const char* kPreprocessingFileName = "preprocessing.json";
inline constexpr const char* kRadiosFileName = "radios.csv";
inline constexpr const char* kReportFileName = "report.html";
inline constexpr const char* kResultsFileName = "results.csv";
inline constexpr const char* kRoundsFileName = "rounds.csv";
inline constexpr const char* kSampledDevicesFileName = "devices-sampled.csv";
inline constexpr const char* kScanFileName = "scan.csv";
inline constexpr const char* kSentFileName = "sent.csv";
inline constexpr const char* kSnapshotFileName = "snapshot.json";
inline constexpr const char* kSummaryFileName = "summary.json";
inline constexpr const char* kTrialsFileName = "trials.csv";

/// The files that --output must not overwrite, in addition to the SigMF recordings.
inline constexpr std::array kRecordFileNames{
    kCalibrationFileName,   kCheckpointFileName,     kConfigFileName,      kCurvesFileName,
    kDevicesFileName,       kJournalFileName,        kLatencyFileName,     kModelFileName,
    kPreprocessingFileName, kRadiosFileName,         kReportFileName,      kResultsFileName,
    kRoundsFileName,        kSampledDevicesFileName, kSentFileName,        kSnapshotFileName,
    kSummaryFileName,       kTrialsFileName,         kDiagnosticsFileName, kMonitorFileName,
    kScanFileName};

inline constexpr const char* kSigmfDataExtension = ".sigmf-data";
inline constexpr const char* kSigmfMetadataExtension = ".sigmf-meta";

}  // namespace airsum::records
