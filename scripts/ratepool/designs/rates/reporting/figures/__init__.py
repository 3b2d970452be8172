"""The figures of a rates report. Each draws a table."""
