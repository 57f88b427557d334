# No change that we tried beats the small system. See README.md for an ensemble that does.
base: small.yaml
