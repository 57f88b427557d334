# The organisers' features: 64 bands, in windows of 40 ms every 20 ms.
sample_rate: 44100
n_fft: 2048
win_length: 1764
hop_length: 882
window: hamming
center: true
n_mels: 64
power: 1
floor: 1.0e-8
