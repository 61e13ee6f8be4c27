"""Keep a fit in a file. docs/format.md defines every name that these modules write."""
