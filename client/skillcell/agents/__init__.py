"""What a coding agent needs in order to use skillcell well: Agent Skills, and its configuration."""
