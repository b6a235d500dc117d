"""Reading JavaScript without running it.

`tokens` splits the text, and `page_code` adds the code that a file keeps in strings for the page.
`declarations` finds what each name of a file stands for, and `program` follows names across files.
`addresses` and `page_uses` ask the two questions of an import. All of it only decides what to ask for
and what to refuse early: the cell and the server enforce the limits.
"""
