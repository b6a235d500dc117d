"""The command line.

Each verb is a module in `verbs/`, imported only when it is used. Its docstring is its help (the
first line for the overview), and it has `configure(parser)` and `main(args, context)`, which
returns an exit code or None, or raises SkillcellError. `GROUP` files it in the overview, and
`EXAMPLES` ends its help. A verb reaches the outside only through its `Context`.
"""
