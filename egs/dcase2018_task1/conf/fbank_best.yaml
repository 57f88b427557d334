# 80 bands up to 11 kHz, every 40 ms. Phones record little above that.
sample_rate: 22050
n_fft: 1024
hop_length: 882
window: hann
center: false
n_mels: 80
power: 1
floor: 1.0e-5
