"""The loopback link as a GNU Radio flow graph: the peer that airsum is timed against.

Each device precodes its symbols, takes an inverse FFT, adds a prefix and passes a channel model
with 8 taps and clock offsets. The server adds the streams, drops the prefixes and takes an FFT.
Only the server's noise is drawn, which spares the peer the cost of one generator for each device.
"""

import time

import numpy as np
from gnuradio import analog, blocks, channels, digital, fft, gr

FFT_SIZE = 256
CP_LENGTH = 32
SYMBOL_LENGTH = FFT_SIZE + CP_LENGTH
TAP_COUNT = 8


def draw_complex_normal(rng: np.random.Generator, count: int) -> list[complex]:
    return list(rng.normal(size=count) + 1j * rng.normal(size=count))


def build_link(devices: int, symbols: int) -> gr.top_block:
    rng = np.random.default_rng(0)
    graph = gr.top_block()
    adder = blocks.add_cc()
    for device in range(devices):
        graph.connect(
            blocks.vector_source_c(draw_complex_normal(rng, 64 * FFT_SIZE), True, FFT_SIZE),
            blocks.head(gr.sizeof_gr_complex * FFT_SIZE, symbols),
            blocks.multiply_const_vcc(draw_complex_normal(rng, FFT_SIZE)),
            fft.fft_vcc(FFT_SIZE, False, [], False),
            digital.ofdm_cyclic_prefixer(FFT_SIZE, SYMBOL_LENGTH),
            channels.channel_model(0.0, 1e-6, 1 + 1e-6, draw_complex_normal(rng, TAP_COUNT)),
            (adder, device),
        )
    graph.connect(analog.fastnoise_source_c(analog.GR_GAUSSIAN, 0.1), (adder, devices))
    graph.connect(
        adder,
        blocks.keep_m_in_n(gr.sizeof_gr_complex, FFT_SIZE, SYMBOL_LENGTH, CP_LENGTH),
        blocks.stream_to_vector(gr.sizeof_gr_complex, FFT_SIZE),
        fft.fft_vcc(FFT_SIZE, True, [], False),
        blocks.null_sink(gr.sizeof_gr_complex * FFT_SIZE),
    )
    return graph


def build_modulator(symbols: int) -> gr.top_block:
    """A bare inverse FFT and prefix."""
    graph = gr.top_block()
    graph.connect(
        blocks.null_source(gr.sizeof_gr_complex * FFT_SIZE),
        blocks.head(gr.sizeof_gr_complex * FFT_SIZE, symbols),
        fft.fft_vcc(FFT_SIZE, False, [], False),
        digital.ofdm_cyclic_prefixer(FFT_SIZE, SYMBOL_LENGTH),
        blocks.null_sink(gr.sizeof_gr_complex),
    )
    return graph


def measure_cpu_seconds(graph: gr.top_block) -> float:
    """The CPU time of running the graph, without starting Python or building the graph."""
    start = time.process_time()
    graph.run()
    return time.process_time() - start
