# The organisers' features: 40 bands, in windows of 40 ms every 20 ms.
sample_rate: 48000
n_fft: 2048
win_length: 1920
hop_length: 960
window: hamming
center: false
n_mels: 40
power: 1
floor: 1.0e-8
