"""One module per corpus: its official files become data directories.

Each has `prepare(corpus, **options)`, which returns `clips.Sets`, and, if it can be fetched,
`download(folder, **options)`.
"""
