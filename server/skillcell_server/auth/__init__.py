"""Keys and tokens: who is calling.

One master key (`cipher`) encrypts all sensitive stored data, the signing keys of the `keyring` included.
Those sign `api_tokens`, which count only while the database lists them as not revoked, and each
`run_token`, which ends with its run. `revocations` stops a revoked token's work. What a token allows is
decided in `policy`.
"""
