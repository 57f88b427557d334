"""One module per corpus: its official files become data directories."""
