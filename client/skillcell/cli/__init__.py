"""The command line.

`main` parses the arguments, runs one verb and turns its result into an exit code. Each verb is a
module in `verbs/`, imported only when it is used, which keeps start-up fast. The module's docstring
is its help, and the first line appears in the overview, under the heading `GROUP`. `EXAMPLES` ends
the help. `configure(parser)` adds the verb's flags. `main(args, context)` returns an exit code or
None, or raises SkillcellError. A verb gets settings, the terminal and the server from its `Context`.
"""
