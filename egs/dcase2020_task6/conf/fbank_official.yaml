# The organisers' features.
sample_rate: 44100
n_fft: 1024
hop_length: 512
window: hann
center: true
n_mels: 64
power: 1
floor: 1.0e-8
