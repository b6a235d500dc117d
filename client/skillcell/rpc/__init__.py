"""What the blocking client and the asyncio client share.

An `Endpoint` is a server's address, with its token and TLS settings. Each streaming call is an object
that does no network I/O (`StreamingCall`): it builds the request, is given each reply, and returns the
result. So the two clients differ only in how they wait. `files` moves large files into uploads, and
`status` turns gRPC failures into SkillcellError. `authoring` and `library` wrap the calls that draft,
check and install skills.
"""
