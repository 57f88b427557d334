# The report's features: 128 bands, from Hann windows of 2048 that overlap by 431 samples.
sample_rate: 44100
n_fft: 2048
hop_length: 1617
window: hann
center: false
n_mels: 128
power: 2
floor: 1.0e-10
