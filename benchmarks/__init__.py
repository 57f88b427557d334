"""Times dcasekit beside its peers. See docs/performance.md."""
