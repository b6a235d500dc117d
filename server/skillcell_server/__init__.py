"""The skillcell service. docs/architecture.md maps its parts."""
