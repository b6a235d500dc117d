"""A session: one run's or one browse's use of the web.

`opener` takes a `SessionPlan`, leases a browser context, and loads the profile and secrets that the plan
grants. From then on every command goes through `Session.perform`, the one place where it meets its guards.
A `BrowserSession` and a `PlainSession`, for `browser: false`, each supply the steps of that path.
`wire` is the HTTP form in which a skill's script sends commands.
"""
