# The report's features: 320 frames of 128 bands for 10 s. The window and hop follow from that.
sample_rate: 44100
n_fft: 2048
hop_length: 1376
window: hann
center: false
n_mels: 128
power: 2
floor: 1.0e-10
