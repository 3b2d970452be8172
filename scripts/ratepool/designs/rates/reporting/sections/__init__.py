"""The words of a rates report. Every finding is worded from a table."""
