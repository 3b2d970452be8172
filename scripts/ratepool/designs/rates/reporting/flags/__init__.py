"""The one rule for which units stand out. docs/units.md gives its reasons and its measured error rates."""
