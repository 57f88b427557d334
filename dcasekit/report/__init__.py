"""Tables, plots, reports and submission packages."""
