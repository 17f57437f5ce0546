// The feedback schemes, each defined in its own .cpp file in this directory. The first for each
// control::RequiredFeedback is its default.
AIRSUM_FEEDBACK_SCHEME(kSlotFeedback)
AIRSUM_FEEDBACK_SCHEME(kBackoffFeedback)
AIRSUM_FEEDBACK_SCHEME(kHistogramFeedback)
AIRSUM_FEEDBACK_SCHEME(kMetricFeedback)
