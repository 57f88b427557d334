"""Tables, Kaldi data directories and arks."""
