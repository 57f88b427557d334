# The Audio Spectrogram Transformer of Gong et al. (2021), trained on AudioSet: a vector every 0.4 s.
encoder: MIT/ast-finetuned-audioset-10-10-0.4593
encoder_width: 768
sample_rate: 16000
hop_length: 6400
