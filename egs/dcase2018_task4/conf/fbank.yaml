# The report's features: 240 frames of 64 bands for 10 s. The settings are those of Xu et al.
sample_rate: 16000
n_fft: 1024
hop_length: 664
window: hamming
symmetric: true
center: false
n_mels: 64
power: 1
floor: 1.0e-8
