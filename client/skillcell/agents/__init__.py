"""What a coding agent needs in order to use skillcell.

`teaching` builds the Agent Skills (instructions in Markdown) that `skillcell agents install` writes.
`products` has each agent's MCP configuration, and the rules that deny it the operator's commands.
`context` lists browser skills for a prompt, marking their authors' text as untrusted. `known`
collects the caller's own skills, which the server cannot see on disk, so that it can match them.
"""
