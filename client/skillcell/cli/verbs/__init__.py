"""One module per verb; the package `skillcell.cli` says what such a module holds."""
