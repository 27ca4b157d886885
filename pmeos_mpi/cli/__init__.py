"""The `pmeos` command."""
