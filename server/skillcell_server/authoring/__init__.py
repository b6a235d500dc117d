"""From a browse to a skill, and from then on: drift and reuse."""
