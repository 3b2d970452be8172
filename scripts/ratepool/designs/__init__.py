"""The Stan analyses. Each turns a table into a `Model`, and its fit into a report."""
