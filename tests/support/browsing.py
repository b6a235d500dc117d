"""Interactive browsing over plain gRPC."""

from skillcell.v1 import browse_pb2, browse_pb2_grpc


class Browsing:
    def __init__(self, service, token=None, id="", slot=""):
        self.id, self.slot = id, slot
        self.events, self.files = [], {}
        self._stub = browse_pb2_grpc.BrowseServiceStub(service.channel)
        self._auth = service.auth(token)

    @property
    def ref(self):
        return browse_pb2.BrowseRef(id=self.id, slot=self.slot)

    def opening(self, **fields):
        return self._stub.OpenBrowse(
            browse_pb2.OpenBrowseRequest(slot=self.slot, **fields), metadata=self._auth
        )

    def open(self, **fields):
        *events, last = self.opening(**fields)
        self.events += [message.event for message in events]
        self.id = last.opened.id
        return self

    def send(self, command, *args, bare=True, **fields):
        request = browse_pb2.BrowseRequest(browse=self.ref, command=command, args=args, bare=bare, **fields)
        return self._stub.Browse(request, metadata=self._auth)

    def do(self, *words, **fields):
        for message in self.send(*words, **fields):
            if message.HasField("event"):
                self.events.append(message.event)
            elif message.HasField("file"):
                self.files[message.file.path] = self.files.get(message.file.path, b"") + message.file.data
        return message.reply.text

    def said(self, kind):
        return [event for event in self.events if event.kind == kind]

    def listed(self):
        return [
            info.id
            for info in self._stub.ListBrowses(browse_pb2.ListBrowsesRequest(), metadata=self._auth).browses
        ]

    def close(self):
        return self._stub.CloseBrowse(browse_pb2.CloseBrowseRequest(browse=self.ref), metadata=self._auth).id

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
